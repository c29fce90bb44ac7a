package main

import (
	"fmt"
	"reflect"

	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

var (
	block     = reflect.TypeFor[micro.Block]()
	patch     = reflect.TypeFor[micro.Patch]()
	rescaling = reflect.TypeFor[micro.Rescaling]()
)

// A product is a way to multiply the parts of two lanes and add them all to an i32.
type product int

const (
	wholeLanes product = iota
	pairs              // of i16
	fusedPairs         // the same in one instruction of VNNI
	quads              // of i8, with VNNI or NEON's dot product
)

// A routine is a function whose one parameter points to a struct.
type routine struct {
	*vasm.Func
	lane    vasm.Type
	product product
	layout  reflect.Type
	args    vasm.Reg
}

func newRoutine(pkg *vasm.Package, target vasm.Target, name string, lane vasm.Type, layout reflect.Type) *routine {
	f := pkg.Func(target, name, "args *"+layout.Name())
	return &routine{Func: f, lane: lane, layout: layout, args: f.Arg("args")}
}

func (r *routine) lanes() int { return r.Lanes(r.lane) }

// field returns the address of a field of the argument. Its Result comes first.
func (r *routine) field(name string) vasm.Mem {
	field, ok := r.layout.FieldByName(name)
	if !ok {
		panic("no field " + name)
	}
	// The layout is that of a 64-bit machine, whichever runs the generator.
	return r.args.At(int(field.Offset * 8 / reflect.TypeFor[int]().Size()))
}

func (r *routine) get(name string) vasm.Reg { return r.LoadInt(r.field(name)) }

// column returns the address of an element of the micro.Column at c. An unset col is 0.
func (r *routine) column(c vasm.Mem, col vasm.Reg) vasm.Reg {
	first := r.LoadInt(c)
	if col != (vasm.Reg{}) {
		skip := r.LoadInt(c.Plus(8))
		r.MulInt(skip, col)
		r.Inc(first, skip)
	}
	return first
}

// ifSet runs body with a field that is not zero.
func (r *routine) ifSet(name string, body func(vasm.Reg)) {
	value := r.get(name)
	r.If(value, vasm.NE, 0, func() { body(value) })
}

// advance adds a field to reg, on x86 without another register.
func (r *routine) advance(reg vasm.Reg, name string) {
	if r.Target == vasm.NEON {
		r.Inc(reg, r.get(name))
		return
	}
	r.Raw("ADDQ %v, %v", r.field(name), reg)
}

// whileBelow runs body, and adds step to index, while that does not take it past a field.
func (r *routine) whileBelow(index vasm.Reg, step int, limit string, body func(index vasm.Reg)) {
	top, end := r.Label(), r.Label()
	r.Mark(top)
	left := r.get(limit)
	r.Dec(left, index)
	r.JumpIf(left, vasm.LT, step, end)
	body(index)
	r.Inc(index, step)
	r.Jump(top)
	r.Mark(end)
}

// mulAdd adds a*b to sum.
func (r *routine) mulAdd(sum, a, b vasm.Vec) {
	switch {
	case r.lane.IsFloat():
		r.MulAddTo(r.lane, sum, a, b)
	case r.product == quads && r.Target == vasm.NEON:
		r.Word(0x4e809400, "sdot %v.4s, %v.16b, %v.16b", sum, a, b)
	case r.product == quads:
		r.Raw("VPDPBUSD %v, %v, %v", b, a, sum) // a is unsigned, b signed
	case r.product == fusedPairs:
		r.Raw("VPDPWSSD %v, %v, %v", a, b, sum)
	case r.product == pairs:
		products := r.NewVec()
		r.Raw("VPMADDWD %v, %v, %v", a, b, products)
		r.Set(sum, r.Add(r.lane, sum, products))
	case r.Target == vasm.NEON:
		r.Word(0x4ea09400, "mla %v.4s, %v.4s, %v.4s", sum, a, b)
	default:
		r.Set(sum, r.Add(r.lane, sum, r.Mul(r.lane, a, b)))
	}
}

// mulAddFrom is mulAdd with a in memory.
func (r *routine) mulAddFrom(sum vasm.Vec, a vasm.Mem, b vasm.Vec) {
	if r.Target == vasm.NEON || !r.lane.IsFloat() {
		r.mulAdd(sum, r.Load(a), b)
		return
	}
	r.Raw("VFMADD231"+map[vasm.Type]string{vasm.F32: "PS", vasm.F64: "PD"}[r.lane]+" %v, %v, %v", a, b, sum)
}

// mulAddLane is mulAdd with one lane of a, for NEON.
func (r *routine) mulAddLane(sum, a, b vasm.Vec, lane int) {
	if r.lane.IsFloat() {
		r.MulAddLaneTo(r.lane, sum, b, a, lane)
		return
	}
	encoding, syntax := uint32(0x6f800000), "mla %%v.4s, %%v.4s, %%v.s[%d]"
	if r.product == quads {
		encoding, syntax = 0x4f80e000, "sdot %%v.4s, %%v.16b, %%v.4b[%d]"
	}
	r.Word(encoding|uint32(lane&1<<21|lane>>1<<11), fmt.Sprintf(syntax, lane), sum, b, a)
}

// offset reports whether mulAdd takes a as unsigned bytes. Then 128 is added to
// each of them, and the products of 128 with b are taken off the sums in the end.
func (r *routine) offset() bool { return r.product == quads && r.Target != vasm.NEON }

// offsets returns 128 in every byte, if the routine needs that.
func (r *routine) offsets() (v vasm.Vec) {
	if r.offset() {
		v = r.Const(vasm.U8, 128)
	}
	return v
}

// factor returns v as mulAdd's a.
func (r *routine) factor(v, offsets vasm.Vec) vasm.Vec {
	if r.offset() {
		return r.Xor(v, offsets)
	}
	return v
}

// limit sets v to bound where v is beyond it, in the direction LT or GT. It keeps NaNs and either zero.
func (r *routine) limit(v vasm.Vec, beyond vasm.Cond, bound vasm.Vec) {
	switch {
	case r.Target == vasm.NEON:
		r.Set(v, r.Select(r.lane, r.Compare(r.lane, beyond, v, bound), bound, v))
	case beyond == vasm.LT:
		r.Set(v, r.AtLeast(r.lane, v, bound))
	default:
		r.Set(v, r.AtMost(r.lane, v, bound))
	}
}
