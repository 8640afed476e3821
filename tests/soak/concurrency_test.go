package soak_test

import (
	"context"
	"errors"
	"sync"
	"time"
)

// each calls f on all the values at once.
func each[T any](values []T, f func(T) error) error {
	errs := make([]error, len(values))
	var calls sync.WaitGroup
	for i, value := range values {
		calls.Go(func() { errs[i] = f(value) })
	}
	calls.Wait()
	return errors.Join(errs...)
}

func together(jobs ...func() error) error {
	return each(jobs, func(job func() error) error { return job() })
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
