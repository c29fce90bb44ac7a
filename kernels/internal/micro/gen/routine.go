package main

import (
	"reflect"

	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

var (
	block     = reflect.TypeFor[micro.Block]()
	patch     = reflect.TypeFor[micro.Patch]()
	rescaling = reflect.TypeFor[micro.Rescaling]()
)

// The ways to multiply pairs of i16 and add both products to an i32.
const (
	pairs = "Pairs"
	vnni  = "VNNI"
)

var pairProducts = map[vasm.Target][]string{vasm.AVX512: {pairs, vnni}, vasm.AVX2: {pairs}}

// A routine is a function whose one parameter points to a struct.
type routine struct {
	*vasm.Func
	lane    vasm.Type
	product string // pairs, vnni, or empty for that of lane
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
	case r.product == vnni:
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
	r.Word(0x6f800000|uint32(lane&1<<21|lane>>1<<11), "mla %v.4s, %v.4s, %v.s["+"0123"[lane:lane+1]+"]", sum, b, a)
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
