package bus

import "time"

// workerIdleTime is how long a goroutine waits for further work.
const workerIdleTime = 100 * time.Millisecond

// workers hands work to goroutines that have finished some before. Growing a new one's stack costs as much as answering a
// small request.
type workers chan func()

// run does work in another goroutine, and never waits for one.
func (w workers) run(work func()) {
	select {
	case w <- work:
	default:
		go w.serve(work)
	}
}

func (w workers) serve(work func()) {
	work()
	idle := time.NewTimer(workerIdleTime)
	for {
		select {
		case work := <-w:
			work()
			idle.Reset(workerIdleTime)
		case <-idle.C:
			return
		}
	}
}
