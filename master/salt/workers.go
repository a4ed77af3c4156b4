package salt

import "time"

// workerIdleTime is how long a goroutine waits for a further request.
const workerIdleTime = time.Second

// idleWorkers hands a request to a goroutine that has answered another.
var idleWorkers = make(chan func())

// goWorker runs f in the background. It uses goroutines again, because a new one spends a tenth of a request on growing its stack.
func goWorker(f func()) {
	select {
	case idleWorkers <- f:
	default:
		go work(f)
	}
}

func work(f func()) {
	idle := time.NewTimer(workerIdleTime)
	defer idle.Stop()
	for {
		f()
		idle.Reset(workerIdleTime)
		select {
		case f = <-idleWorkers:
		case <-idle.C:
			return
		}
	}
}
