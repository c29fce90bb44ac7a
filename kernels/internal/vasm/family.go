package vasm

import (
	"fmt"
	"strings"
)

const familySource = `var %[1]s = func() (members []%[2]s) {
	for _, address := range %[1]sAddresses {
		members = append(members, func(%[3]s) { %[4]s(%[5]s, address) })
	}
	return members
}()
`

// Family defines a Go slice of many functions with the same parameters, and returns its name.
//
// Go wraps each assembly function that is used as a value, which costs 300 bytes of every binary.
// The members of a family are hidden from Go, and are reached through one function that jumps to them.
func (p *Package) Family(name, goType string, members []*Func) string {
	first := members[0]
	for _, f := range members {
		f.isHidden = true
	}
	jump := p.Func(first.Target, name+"Jump", first.params+", address uintptr")
	jump.Raw(jump.pick("JMP %v", "JMP (%v)"), jump.Arg("address"))
	jump.NeverReturns()

	name += first.String()
	p.Addresses(first.Target, name+"Addresses", members)
	arguments := strings.Join(first.paramNames(), ", ")
	p.Declare(first.Target, fmt.Sprintf(familySource, name, goType, first.params, jump.Name, arguments))
	return name
}
