package limits

import "context"

// A Meter stands around each load of a stored body, and may delay or refuse it.
// A server that reads for many callers has no other way to bound their memory,
// since an event's size is known only once it is loaded.
type Meter func(load func() ([]byte, error)) ([]byte, error)

type meterKey struct{}

// WithMeter returns a context whose loads go through a meter.
func WithMeter(ctx context.Context, meter Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, meter)
}

// Metered runs a load through the context's meter, if it has one.
func Metered(ctx context.Context, load func() ([]byte, error)) ([]byte, error) {
	if meter, ok := ctx.Value(meterKey{}).(Meter); ok {
		return meter(load)
	}
	return load()
}
