package encoder

// Progress is told how far a pass over a model's weights has come. Calls do not overlap.
type Progress interface {
	// Update says that done of total units of work are finished.
	Update(done, total int64)
}

// meter adds up work for a Progress, which may be nil.
type meter struct {
	progress    Progress
	done, total int64
}

func (m *meter) add(n int) {
	m.done = min(m.done+int64(n), m.total)
	if m.progress != nil {
		m.progress.Update(m.done, m.total)
	}
}
