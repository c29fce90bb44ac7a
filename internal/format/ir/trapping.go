package ir

// Format 1.1 adds checks that belong to a value. Unlike assert, which is ordered
// and takes one scalar, they test each element and go away with an unused result.

// Require gives the trap's message, where {0}, {1}, ... stand for elements of the values.
type Require struct{ Message string }

// Arithmetic says what add_v2 and sub_v2 do with an integer result that does not fit.
type Arithmetic struct{ Overflow Overflow }

// Overflow is a way of treating an integer result that does not fit its type.
type Overflow uint8

// The ways.
const (
	Wrap Overflow = 0
	Trap Overflow = 1
)

// Names implements Enum.
func (Overflow) Names() []string { return []string{"wrap", "trap"} }

func requireRule(in check) []Type {
	condition := in.Args[1].Type
	needClass("a condition", condition, booleans)
	for _, v := range in.Args[2:] {
		needClass("a value", v.Type, booleans|integers|floats)
		need(v.Rank() == 0 || v.Rank() == condition.Rank(), "expected a value of rank 0 or %d, found %s", condition.Rank(), v.Type)
		for axis, size := range v.Shape {
			need(in.stretches(size, condition.Shape[axis]), "expected a value that broadcasts to %s, found %s", condition, v.Type)
		}
	}
	return []Type{in.Args[0].Type}
}

// overflowing returns the row of a successor to an arithmetic op.
func overflowing(name string, accepted class, doc string) OpInfo {
	elementwise := pointwiseRule(accepted, sameElements)
	return OpInfo{
		Name: name, Operands: "x y", Attrs: (*Arithmetic)(nil), Effect: MayTrap, Tags: Pointwise, Since: Version11, Doc: doc,
		rule: func(in check) []Type {
			if in.Attrs.(*Arithmetic).Overflow == Trap {
				needClass("an operand", in.Args[0].Type, integers)
			}
			return elementwise(in)
		},
	}
}

// gainingOverflow returns the succession from an op that wraps to one that has the choice.
func gainingOverflow(old, successor Op) Succession {
	return Succession{
		Old: old, New: successor,
		Upgrade:   func(*Instr) any { return &Arithmetic{Wrap} },
		Downgrade: func(in *Instr) (any, bool) { return nil, in.Attrs.(*Arithmetic).Overflow == Wrap },
	}
}

// Require appends a check of each element of condition, and returns x once it has passed.
func (b *Builder) Require(x, condition *Value, message string, values ...*Value) *Value {
	return b.Emit(OpRequire, &Require{message}, append([]*Value{x, condition}, values...)...)
}
