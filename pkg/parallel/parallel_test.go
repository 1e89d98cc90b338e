package parallel

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachReturnsTheErrorOfTheLowestIndex(t *testing.T) {
	var later sync.WaitGroup
	later.Add(2)
	err := Each([]int{0, 1, 2}, 3, func(index, _ int) error {
		if index == 0 {
			later.Wait()
		} else {
			later.Done()
			later.Wait() // so that no failure keeps another item from starting
		}
		return fmt.Errorf("item %d", index)
	})
	assert.EqualError(t, err, "item 0")
}

func TestEachStartsNothingAfterAFailure(t *testing.T) {
	var started []string
	err := Each([]string{"fine", "fails", "never"}, 1, func(_ int, item string) error {
		started = append(started, item)
		if item == "fails" {
			return errors.New(item)
		}
		return nil
	})
	require.EqualError(t, err, "fails")
	assert.Equal(t, []string{"fine", "fails"}, started)
}

func TestBatchesKeepTheOrder(t *testing.T) {
	for _, size := range []int{0, 1, 256, 257, 1000} {
		var items, want, got []int
		for i := range size {
			items = append(items, i)
			want = append(want, -i)
		}
		err := MapInBatches(items, func(item int) (int, error) { return -item, nil }, func(results []int) error {
			got = append(got, results...)
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, want, got, "%d items", size)
	}
}

func TestAPanicBecomesAnErrorThatNamesItsPlace(t *testing.T) {
	crash := func() error { panic("broken") }
	_, startErr := Start(func() (int, error) { return 0, crash() })()
	for _, err := range []error{Guard(crash), All(func() error { return nil }, crash), startErr} {
		assert.Regexp(t, `^Internal error \(please report it\): broken, at .*TestAPanicBecomesAnError.*:\d+$`, err)
	}
}
