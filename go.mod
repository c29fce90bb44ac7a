module github.com/amber/amber

go 1.26
