package read

import "time"

const (
	waveReaders = 64
	wavePause   = 4 * time.Millisecond
)

// waves wakes a crowd of readers a few at a time. All at once, they would stand
// between the processor and the turn that they follow. The zero value is ready.
type waves struct {
	wakers  [16]chan struct{}
	waiting int
}

// first returns a channel that wake closes at once.
func (w *waves) first() <-chan struct{} { return w.waker(0) }

// join returns a channel that wake closes at once for a few callers, and a moment later for the others.
func (w *waves) join() <-chan struct{} {
	w.waiting++
	return w.waker(w.waiting / waveReaders % len(w.wakers))
}

func (w *waves) waker(i int) chan struct{} {
	if w.wakers[i] == nil {
		w.wakers[i] = make(chan struct{})
	}
	return w.wakers[i]
}

func (w *waves) wake() {
	for i, waker := range w.wakers {
		switch {
		case waker == nil:
		case i == 0:
			close(waker)
		default:
			time.AfterFunc(time.Duration(i)*wavePause, func() { close(waker) })
		}
	}
	*w = waves{}
}
