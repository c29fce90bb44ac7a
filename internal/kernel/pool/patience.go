package pool

import "time"

const (
	// shortestSpin is about what it costs to park a worker and wake it again.
	shortestSpin = 10 * time.Microsecond
	// longestSpin bridges the serial steps between two parallel ones.
	longestSpin = 300 * time.Microsecond
	// workPerSpin is the time that a worker must work to earn a unit of spinning.
	workPerSpin = 4
	// Short spins may add up to a debt. Beyond mostDebt a worker rests, and the callers do without it.
	mostDebt, rest = 50 * time.Microsecond, 500 * time.Microsecond
	// A process is busy once it has gone for busyAfter without leaving a worker parked for idleAfter.
	busyAfter, idleAfter = 20 * time.Millisecond, 500 * time.Microsecond
)

// patience decides how long a worker spins for its next task before it parks. Spinning
// saves the tens of microseconds that waking takes, but a container's quota charges
// for it. So unless the process is busy, a worker spins for a share of the time that it has worked.
type patience struct {
	credit time.Duration
	// The worker has been in demand from since, and was last seen at latest.
	since, latest time.Duration
}

func (p *patience) limit() time.Duration {
	if p.isBusy() {
		return longestSpin
	}
	return max(p.credit/2, shortestSpin)
}

func (p *patience) isBusy() bool      { return p.latest-p.since > busyAfter }
func (p *patience) isOverdrawn() bool { return p.credit < -mostDebt && !p.isBusy() }

func (p *patience) rested(until time.Duration) {
	p.credit = 0
	p.latest = until
}

func (p *patience) woke(at time.Duration) {
	if at-p.latest > idleAfter {
		p.since = at
		p.credit = 0
	}
	p.latest = at
}

func (p *patience) waited(until time.Duration) {
	p.credit = max(p.credit-(until-p.latest), -2*mostDebt)
	p.latest = until
}

func (p *patience) worked(from, until time.Duration) {
	p.waited(from)
	p.credit = min(p.credit+(until-from)/workPerSpin, 2*longestSpin)
	p.latest = until
}
