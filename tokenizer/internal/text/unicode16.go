package text

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

var (
	unicode15 = rangetable.Assigned("15.0.0")
	unicode16 = rangetable.Assigned("16.0.0")
)

// newInUnicode16 gives the category of what was assigned since Unicode 15.0, by way of two older characters:
// one from the first plane and one from beyond. A range may include gaps, and the first that fits counts.
var newInUnicode16 = []struct {
	standIns [2]rune
	ranges   [][2]rune
}{
	{[2]rune{'Ḁ', '𐐀'}, [][2]rune{ // Lu
		{0x1C89, 0x1C89}, {0xA7CB, 0xA7CC}, {0xA7DA, 0xA7DA}, {0xA7DC, 0xA7DC}, {0x10D50, 0x10D65},
	}},
	{[2]rune{'ḁ', '𐐨'}, [][2]rune{{0x1C8A, 0x1C8A}, {0xA7CD, 0xA7DB}, {0x10D70, 0x10D85}}}, // Ll
	{[2]rune{0x1D2C, 0x16B40}, [][2]rune{ // Lm
		{0x10D4E, 0x10D4E}, {0x10D6F, 0x10D6F}, {0x16D40, 0x16D42}, {0x16D6B, 0x16D6C},
	}},
	{[2]rune{'一', 0x20000}, [][2]rune{{0x2EBF0, 0x2EE5D}}}, // Lo, of the Han script
	{[2]rune{'अ', 0x10000}, [][2]rune{ // Lo
		{0x105C0, 0x105F3}, {0x10D4A, 0x10D4F}, {0x10EC2, 0x10EC4}, {0x11380, 0x113B7}, {0x113D1, 0x113D1},
		{0x113D3, 0x113D3}, {0x11BC0, 0x11BE0}, {0x13460, 0x1611D}, {0x16D43, 0x16D6A}, {0x18CFF, 0x18CFF},
		{0x1E5D0, 0x1E5ED}, {0x1E5F0, 0x1E5F0},
	}},
	{[2]rune{0x898, 0x101FD}, [][2]rune{ // M
		{0x897, 0x897}, {0x10D69, 0x10D6D}, {0x10EFC, 0x10EFC}, {0x113B8, 0x113D2}, {0x113E1, 0x113E2},
		{0x11F5A, 0x11F5A}, {0x1611E, 0x1612F}, {0x1E5EE, 0x1E5EF},
	}},
	{[2]rune{'०', 0x104A0}, [][2]rune{ // Nd
		{0x10D40, 0x10D49}, {0x116D0, 0x116E3}, {0x11BF0, 0x11BF9}, {0x16130, 0x16139}, {0x16D70, 0x16D79},
		{0x1CCF0, 0x1CCF9}, {0x1E5F1, 0x1E5FA},
	}},
	{[2]rune{0x1B5A, 0x10100}, [][2]rune{ // P
		{0x1B4E, 0x1B7F}, {0x10D6E, 0x10D6E}, {0x113D4, 0x113D8}, {0x11BE1, 0x11BE1}, {0x16D6D, 0x16D6F},
		{0x1E5FF, 0x1E5FF},
	}},
	{[2]rune{0x2426, 0x1F600}, [][2]rune{{0, unicode.MaxRune}}}, // S
}

// asInUnicode16 returns a character as long as r that has, in the tables of any version of Go,
// the category that r has in Unicode 16. That is the version that Hugging Face's patterns go by.
func asInUnicode16(r rune) rune {
	if utf8.RuneLen(r) < 3 || unicode.Is(unicode15, r) {
		return r
	}
	plane := utf8.RuneLen(r) - 3
	if unicode.Is(unicode16, r) {
		for _, category := range newInUnicode16 {
			for _, span := range category.ranges {
				if span[0] <= r && r <= span[1] {
					return category.standIns[plane]
				}
			}
		}
	}
	if unicode.IsGraphic(r) {
		return [2]rune{0xFFFF, 0x1FFFF}[plane] // never to be assigned
	}
	return r
}
