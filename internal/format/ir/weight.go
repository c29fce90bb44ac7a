package ir

// Weight marks an instruction whose result can be replaced by name. The instruction is a
// constant, or a broadcast of a scalar one. Equal weights share their bytes, but not a Weight.
type Weight struct {
	// Names has several entries for tied weights, which are one tensor.
	Names []string
	// Folded says that other instructions were derived from the value, so that it cannot be replaced.
	Folded bool
}

// Weight appends a constant that has names. Data holds every element. An importer that reads
// them with Bytes may build them into the code, so the weight then ends up Folded.
func (b *Builder) Weight(t Type, data *Blob, names ...string) *Value {
	v := b.Emit(OpConstant, &Constant{t.DType, t.Shape, data})
	v.Def.Weight = &Weight{Names: names}
	return v
}

// Literal returns the blob of a constant, or the one element of a static broadcast
// of a scalar constant. For any other instruction it returns nil.
func (in *Instr) Literal() *Blob {
	isSplat := in.Op == OpBroadcast && len(in.Sizes) == 0 && in.Args[0].Rank() == 0 && in.Args[0].Is(OpConstant)
	if isSplat {
		in = in.Args[0].Def
	}
	if in.Op != OpConstant {
		return nil
	}
	return in.Attrs.(*Constant).Data
}
