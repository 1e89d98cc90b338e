// Package parallel runs work side by side. A panic in it becomes an error: left alone it would end
// the program with status 2, which scripts read as "no changes".
package parallel

import (
	"fmt"
	"runtime"
	"slices"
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

// panicSite returns the innermost function on the stack that is not part of the Go runtime.
func panicSite() string {
	callers := make([]uintptr, 16)
	count := runtime.Callers(3, callers)
	frames := runtime.CallersFrames(callers[:count])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", frame.Function, frame.Line)
		}
	}
}

// Each calls work for every item, on up to limit goroutines. It starts no item after one has failed.
// It returns the error of the failed item with the lowest index, so the same input gives the same error.
func Each[T any](items []T, limit int, work func(index int, item T) error) error {
	var (
		next     atomic.Int64
		workers  sync.WaitGroup
		mu       sync.Mutex
		failure  error
		failedAt = len(items)
	)
	fail := func(index int, err error) {
		next.Store(int64(len(items)))
		mu.Lock()
		defer mu.Unlock()
		if index < failedAt {
			failure = err
			failedAt = index
		}
	}
	for range min(limit, len(items)) {
		workers.Go(func() {
			for {
				i := int(next.Add(1) - 1)
				if i >= len(items) {
					return
				}
				if err := Guard(func() error { return work(i, items[i]) }); err != nil {
					fail(i, err)
				}
			}
		})
	}
	workers.Wait()
	return failure
}

// Map calls work for every item, on one goroutine per processor, and returns the results in order.
func Map[T, R any](items []T, work func(item T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	err := Each(items, runtime.GOMAXPROCS(0), func(i int, item T) (err error) {
		results[i], err = work(item)
		return err
	})
	return results, err
}

// MapInBatches is Map for results that are too large to hold all at once. It hands them to use in
// order, a few hundred at a time.
func MapInBatches[T, R any](items []T, work func(item T) (R, error), use func(results []R) error) error {
	const batchSize = 256
	for batch := range slices.Chunk(items, batchSize) {
		results, err := Map(batch, work)
		if err != nil {
			return err
		}
		if err := use(results); err != nil {
			return err
		}
	}
	return nil
}

// All runs the tasks at once. If several fail, it returns the error of the first in the list.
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
