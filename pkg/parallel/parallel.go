// Package parallel runs work side by side. A panic in it becomes an error: left alone it would end
// the program with status 2, which scripts read as "no changes".
package parallel

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// Guard runs work and returns its panic as an error.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("Internal error (please report it): %v, at %s", cause, panicSite())
		}
	}()
	return work()
}

func panicSite() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", frame.Function, frame.Line)
		}
	}
}

// Each calls work for every item on up to limit goroutines. It starts no item after one has failed,
// and returns the error of the earliest that did, so that the same input always gives the same error.
func Each[T any](items []T, limit int, work func(index int, item T) error) error {
	var (
		next     atomic.Int64
		workers  sync.WaitGroup
		mu       sync.Mutex
		failure  error
		failedAt = len(items)
	)
	for range min(limit, len(items)) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < len(items); i = int(next.Add(1) - 1) {
				if err := Guard(func() error { return work(i, items[i]) }); err != nil {
					next.Store(int64(len(items)))
					mu.Lock()
					if i < failedAt {
						failure, failedAt = err, i
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return failure
}

// Map is Each for work that keeps a processor busy and has a result.
func Map[T, R any](items []T, work func(item T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	err := Each(items, runtime.GOMAXPROCS(0), func(i int, item T) (err error) {
		results[i], err = work(item)
		return err
	})
	return results, err
}

// All runs the tasks at once and returns the first one's error, in the order given.
func All(tasks ...func() error) error {
	return Each(tasks, len(tasks), func(_ int, task func() error) error { return task() })
}

// Start begins work in the background. The returned function waits for it, and may be called often.
func Start[T any](work func() (T, error)) func() (T, error) {
	var result T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = Guard(func() (err error) {
			result, err = work()
			return err
		})
	}()
	return func() (T, error) {
		<-done
		return result, err
	}
}
