package cli

import (
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func addKeyFlag(cmd *cobra.Command, key *string) {
	cmd.Flags().Var(nonBlank{key}, "key", "an idempotency `key`: repeating the command with it applies nothing twice")
}

func addTimeoutFlag(cmd *cobra.Command, timeout *duration) {
	cmd.Flags().Var(timeout, "timeout", "stop waiting after this long, such as 30s; 0 only reads (default: no limit)")
}

func addAfterFlag(cmd *cobra.Command, after *string) {
	cmd.Flags().StringVar(after, "after", "", "resume after this `cursor`: an event's id or a record's cursor")
}

// systemUser is empty for a user who has no name, as in some containers.
func systemUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}

func addByFlag(cmd *cobra.Command, by *string) {
	*by = systemUser()
	cmd.Flags().Var(nonBlank{by}, "by", "the `name` to act in, which is taken on trust")
}

// These flag values refuse bad input while it is parsed, which makes it wrong usage.

// nonBlank refuses an empty value. That is most often an unset shell variable,
// and taking it for the default would act on the wrong folder or session.
type nonBlank struct{ value *string }

func (f nonBlank) Type() string   { return "string" }
func (f nonBlank) String() string { return *f.value }

func (f nonBlank) Set(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty")
	}
	*f.value = text
	return nil
}

// A choice is one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []T
}

func oneOf[T ~string](value *T, allowed ...T) choice[T] { return choice[T]{value, allowed} }

func (f choice[T]) Type() string   { return "string" }
func (f choice[T]) String() string { return string(*f.value) }

func (f choice[T]) choices() (words []string) {
	for _, word := range f.allowed {
		words = append(words, string(word))
	}
	return words
}

func (f choice[T]) Set(text string) error {
	if !slices.Contains(f.allowed, T(text)) {
		return fmt.Errorf("it must be one of %v", f.allowed)
	}
	*f.value = T(text)
	return nil
}

// A duration is nil until its flag is given, since zero can have a meaning.
type duration struct {
	value *time.Duration
	// positive refuses zero.
	positive bool
}

func (f *duration) Type() string { return "duration" }

func (f *duration) String() string {
	if f.value == nil {
		return ""
	}
	return f.value.String()
}

func (f *duration) Set(text string) error {
	d, err := time.ParseDuration(text)
	if inDays := days(0); strings.HasSuffix(text, "d") {
		err = inDays.Set(text)
		d = time.Duration(inDays)
	}
	switch {
	case err != nil:
		return errors.New("it must be a number with a unit, such as 30s, 5m or 3d")
	case d < 0:
		return errors.New("it must not be negative")
	case d == 0 && f.positive:
		return errors.New("it must be more than zero")
	}
	f.value = &d
	return nil
}

func (f *duration) orZero() time.Duration {
	if f.value == nil {
		return 0
	}
	return *f.value
}

// A moment is a time of day, local unless it gives its offset.
type moment struct{ value *time.Time }

func (f moment) Type() string { return "time" }

func (f moment) String() string {
	if f.value.IsZero() {
		return ""
	}
	return f.value.Format(time.RFC3339)
}

func (f moment) Set(text string) (err error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04"} {
		if *f.value, err = time.ParseInLocation(layout, strings.TrimSpace(text), time.Local); err == nil {
			return nil
		}
	}
	return errors.New(`it must be a date with a time, such as "2030-01-31 17:00" or 2030-01-31T17:00:00Z`)
}

type port uint16

func (f *port) Type() string   { return "port" }
func (f *port) String() string { return strconv.Itoa(int(*f)) }

func (f *port) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return errors.New("it must be a port from 1 to 65535, or 0 for a free one")
	}
	*f = port(n)
	return nil
}

// days is a duration that is given in whole days.
type days time.Duration

const day = 24 * time.Hour

func (f *days) Type() string   { return "days" }
func (f *days) String() string { return strconv.Itoa(int(time.Duration(*f) / day)) }

func (f *days) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSuffix(text, "d"))
	if err != nil || n < 1 || n > 36500 {
		return errors.New("it must be a number of days from 1 to 36500")
	}
	*f = days(time.Duration(n) * day)
	return nil
}
