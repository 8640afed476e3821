package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/base/oauth"
	"github.com/perdure-run/agents/internal/store/crypt"
)

// A Vault holds one person's sign-ins. Each has numbered versions, of which the store lets only one writer have each.
type Vault struct {
	archive *Archive
	prefix  string
}

// Vault returns an owner's. A session that has no owner has a vault of its own, which is erased with it.
func (a *Archive) Vault(owner, sessionID string) *Vault {
	if owner == "" {
		return &Vault{a, a.Session(sessionID).root + "sign-ins/"}
	}
	return &Vault{a, "sign-ins/" + a.Tags("sign-ins of " + names.FoldPerson(owner))[0] + "/"}
}

func (v *Vault) name(server string, version int) string {
	return fmt.Sprintf("%s%s/%010d", v.prefix, v.archive.Tags(server)[0], version)
}

func (v *Vault) versions(ctx context.Context, server string) (found []int, latest int, _ error) {
	if v.archive.keys == nil {
		return nil, 0, oauth.ErrNoKeys
	}
	listed, err := v.archive.list(ctx, path.Dir(v.name(server, 0))+"/")
	for _, name := range listed {
		if version, err := strconv.Atoi(path.Base(name)); err == nil {
			found, latest = append(found, version), max(latest, version)
		}
	}
	return found, latest, err
}

// Read returns the latest version, which is 0 if there is none.
func (v *Vault) Read(ctx context.Context, server string) (data []byte, version int, err error) {
	for {
		if _, version, err = v.versions(ctx, server); version == 0 {
			return nil, 0, err
		}
		// One that is missing has just been replaced.
		if data, err = v.archive.read(ctx, v.name(server, version)); !errors.Is(err, ErrMissing) {
			return data, version, err
		}
	}
}

// Write reports whether data is now the latest version. It then removes those before it.
func (v *Vault) Write(ctx context.Context, server string, version int, data []byte) (won bool, _ error) {
	if v.archive.keys == nil {
		return false, oauth.ErrNoKeys
	} else if err := v.archive.mustWriteOnce(ctx); err != nil {
		return false, err
	} else if err := v.archive.write(ctx, v.name(server, version), data); err != nil {
		return false, err
	}
	stored, latest, err := v.Read(ctx, server)
	if err != nil || latest != version || !bytes.Equal(stored, data) {
		return false, err
	}
	found, _, _ := v.versions(ctx, server) // what is left now goes with the next version
	if version > 1 && slices.Equal(found, []int{version}) {
		// What it was made from has been erased meanwhile.
		return false, v.archive.remove(ctx, v.name(server, version))
	}
	for _, earlier := range found {
		if earlier < version {
			_ = v.archive.remove(ctx, v.name(server, earlier))
		}
	}
	return true, nil
}

// Erase forgets all of the sign-ins.
func (v *Vault) Erase(ctx context.Context) error {
	// The second pass takes a version that was written during the first.
	return errors.Join(v.archive.clear(ctx, v.prefix, ""), v.archive.clear(ctx, v.prefix, ""))
}

// Seal encrypts what a browser is to keep for this vault's owner, and Open is its inverse.
func (v *Vault) Seal(data []byte) []byte { return v.archive.keys.Seal(v.prefix, data) }

func (v *Vault) Open(sealed []byte) ([]byte, error) {
	if !crypt.IsSealed(sealed) {
		return nil, crypt.ErrDamaged
	}
	return v.archive.keys.Open(v.prefix, sealed)
}
