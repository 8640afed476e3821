package archive

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/perdure-run/agents/internal/core/journal"
)

// An account is a mandate's log for one period. Its entries are numbered from 1, and the store lets only one writer have each number.
type account struct {
	archive *Archive
	prefix  string
}

// A posting reserves a call's charge or releases it, and has the balance that results.
type posting struct {
	Call    string `json:"call"`
	Release bool   `json:"release,omitempty"`
	journal.Balance
}

// account goes on with a log that is older than the archive's first key.
func (a *Archive) account(ctx context.Context, claim journal.Claim) (account, error) {
	tags := a.Tags(claim.Account)
	keyed, plain := account{a, "mandates/" + tags[0] + "/" + claim.Span + "/"}, account{a, "mandates/" + tags[1] + "/" + claim.Span + "/"}
	if keyed == plain {
		return plain, nil
	} else if older, err := a.exists(ctx, plain.name(1)); older || err != nil {
		return plain, err
	}
	return keyed, nil
}

func (l account) name(n int) string { return fmt.Sprintf("%s%010d", l.prefix, n) }

// posting returns nil past the end.
func (l account) posting(ctx context.Context, n int) (*posting, error) {
	if n == 0 {
		return &posting{}, nil
	}
	name := l.name(n)
	data, cached := l.archive.bodies.Get(name)
	var err error
	if !cached {
		if data, err = l.archive.read(ctx, name); err == nil {
			l.archive.bodies.Put(name, data, len(name)+len(data))
		}
	}
	return decode[posting](name)(data, err)
}

// Balance returns an account's, and the length of its log.
func (a *Archive) Balance(ctx context.Context, claim journal.Claim) (_ journal.Balance, length int, _ error) {
	l, err := a.account(ctx, claim)
	last := &posting{}
	lacks := func(n int) bool {
		var found *posting
		if err == nil {
			found, err = l.posting(ctx, n)
		}
		if found != nil && n > length {
			last, length = found, n
		}
		return found == nil
	}
	beyond := 1
	for !lacks(beyond) {
		beyond *= 2
	}
	known := length
	sort.Search(beyond-known-1, func(i int) bool { return lacks(known + 1 + i) })
	return last.Balance, length, err
}

// ErrOverMandate reports a charge for which its mandate has too little left.
var ErrOverMandate = errors.New("its mandate has too little left")

// Reserve takes all of a call's charges, or none. A repeat changes nothing.
func (a *Archive) Reserve(ctx context.Context, sessionID, callID string, charges []journal.Charge) error {
	if err := a.mustWriteOnce(ctx); err != nil {
		return err
	}
	for i, charge := range charges {
		if err := a.post(ctx, sessionID, callID, charge, false); errors.Is(err, ErrOverMandate) {
			return errors.Join(err, a.Release(ctx, sessionID, callID, charges[:i]))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Release gives back those of a call's charges that are reserved.
func (a *Archive) Release(ctx context.Context, sessionID, callID string, charges []journal.Charge) (err error) {
	for _, charge := range charges {
		err = errors.Join(err, a.post(ctx, sessionID, callID, charge, true))
	}
	return err
}

func (a *Archive) post(ctx context.Context, sessionID, callID string, charge journal.Charge, release bool) error {
	lock := &a.accounts[int(charge.Account[0])%len(a.accounts)]
	lock.Lock()
	defer lock.Unlock()
	l, err := a.account(ctx, charge.Claim)
	next, reserved := posting{Call: hashOf(callID + " " + sessionID)[:32], Release: release}, false
	var balance journal.Balance
	// After a write, the same number is read, since it may have gone to another.
	for n := charge.From; err == nil; {
		var found *posting
		switch found, err = l.posting(ctx, n); {
		case err != nil:
		case found != nil:
			if n, balance = n+1, found.Balance; found.Call == next.Call {
				reserved = !found.Release
			}
		case n == charge.From:
			return damaged(l.name(n), ErrMissing)
		case reserved != release:
			return nil
		case release:
			next.Balance = balance.Without(charge.Claim)
			err = a.write(ctx, l.name(n), journal.Inline(next).JSON)
		case balance.Mixes(charge.Claim), !charge.Beyond && !balance.Covers(charge.Claim):
			return ErrOverMandate
		default:
			next.Balance = balance.With(charge.Claim)
			err = a.write(ctx, l.name(n), journal.Inline(next).JSON)
		}
	}
	return err
}
