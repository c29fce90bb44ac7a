package edit

import "github.com/amber/amber/internal/format/ir"

// eachLaunch visits the calls that run public functions as a grid of processes.
func eachLaunch(m *ir.Module, visit func(in *ir.Instr, config ir.Parallel)) {
	for _, f := range m.Funcs {
		for in := range f.Body.All() {
			call, ok := in.Attrs.(*ir.CustomCall)
			if !ok || call.Name != ir.ParallelCall {
				continue
			}
			if config, err := ir.ParseParallel(call.Config); err == nil { // the runner reports a bad one
				visit(in, config)
			}
		}
	}
}

// gridPrograms returns the names of the functions that those calls run.
func gridPrograms(m *ir.Module) map[string]bool {
	names := map[string]bool{}
	eachLaunch(m, func(_ *ir.Instr, config ir.Parallel) {
		for _, name := range config.Programs {
			names[name] = true
		}
	})
	return names
}
