package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/starter"
)

// A call is one request to a route.
type call struct {
	*Gateway
	w     http.ResponseWriter
	r     *http.Request
	ctx   context.Context
	query url.Values
	who   Identity
	// client acts for the caller, so that it hides from an owner what is not for them.
	client *starter.Client
	// key is the idempotency key, given or generated, on routes that take one.
	key string

	// The route's access rule sets these, as far as its path names them.
	session  *starter.Session
	info     *agents.SessionInfo
	callback *starter.CallbackState
	schedule *starter.ScheduleInfo
	memory   *starter.Memory

	account string
	held    load
	room    room
}

func (g *Gateway) serve(route route, w http.ResponseWriter, r *http.Request) {
	c := &call{Gateway: g, client: g.client, w: w, r: r, ctx: r.Context()}
	defer func() { c.vacate(); g.traffic.release(c.account, c.held) }()
	if reads(r) {
		c.meterLoads()
	}
	if err := c.run(route); err != nil {
		c.explain(err).write(w, r)
	}
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (c *call) run(route route) (err error) {
	if !route.access.free {
		err = c.admit(route.access)
	}
	if err == nil {
		err = c.readParameters(route)
	}
	if err == nil && route.access.check != nil {
		err = route.access.check(c)
	}
	if err != nil {
		return err
	}
	return route.serve(c)
}

// admit finds who is calling, and counts the request against them.
func (c *call) admit(rule access) error {
	var refusal error
	if !rule.public {
		c.who, refusal = c.auth.identify(c.r, c.site.readCookie(c.r, tokenCookie))
	}
	c.client, c.account = c.client.As(c.who.Name), account(c.r, c.who)
	c.room.account, visitOf(c.r).caller = c.account, c.who.Name
	switch err := c.traffic.pace(c.account); {
	case err != nil:
		return err
	case refusal != nil:
		if c.auth.issuer != nil && c.r.Pattern == "POST "+mcpPath {
			c.w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", c.address()+resourcesAddress+c.r.URL.EscapedPath()))
		}
		return unauthenticated.because("%v", refusal)
	case !rule.public && len(c.who.Roles) == 0:
		return forbidden.because("%q has no role here", c.who.Name)
	case !rule.public && !c.isWhoIsExpected():
		return otherCaller.because("you are now signed in as %q, so nothing was done", c.who.Name)
	}
	c.lapses.visit(c.who)
	return c.hold(load{requests: 1})
}

// callerHeader has the name that a page shows. Its cookie changes when another tab signs in.
const callerHeader = "Perdure-Caller"

func (c *call) isWhoIsExpected() bool {
	expected, err := url.PathUnescape(c.r.Header.Get(callerHeader))
	return err == nil && (expected == "" || expected == c.who.Name)
}

// hold counts a load against the caller until the call ends.
func (c *call) hold(more load) error {
	if err := c.traffic.take(c.account, more); err != nil {
		return err
	}
	c.held = c.held.plus(more)
	return nil
}

// readParameters refuses those that the route does not list, since a misspelt filter would pass for none.
func (c *call) readParameters(route route) (err error) {
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return invalid.because("the query is malformed: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		switch i := slices.IndexFunc(route.takes, func(p parameter) bool { return p.In == "query" && p.Name == name }); {
		case route.access.public:
		case i < 0:
			return invalid.because("this route has no parameter %.80q", name)
		case len(c.query[name]) > 1:
			return invalid.because("the parameter %s is given twice", name)
		case c.query.Get(name) == "" && (route.takes[i].Schema != nil || route.takes[i].Type != nil):
			return invalid.because("the parameter %s is empty; give it a value, or leave it out", name)
		}
	}
	if !slices.Contains(route.takes, keyHeader) {
		return nil
	}
	given := c.r.Header.Values(keyHeader.Name)
	if slices.Contains(given, "") {
		return invalid.because("the header %s is empty, and would not make a repeat safe", keyHeader.Name)
	}
	c.key, err = valid.Key(cmp.Or(c.r.Header.Get(keyHeader.Name), rand.Text()))
	return err
}

// ownKey is the idempotency key in a form that no other caller's can have.
func (c *call) ownKey() string { return c.own(c.key) }

func (c *call) own(text string) string {
	if c.who.Name == "" {
		return text
	}
	return digest(names.FoldPerson(c.who.Name) + "\x00" + text)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// wait returns nil if the request does not ask to wait.
func (c *call) wait() (*time.Duration, error) {
	if !c.query.Has(waitParameter.Name) {
		return nil, nil
	}
	wait, err := time.ParseDuration(c.query.Get(waitParameter.Name))
	if err != nil || wait < 0 || wait > c.limits.Wait {
		return nil, invalid.because("wait must be a number with a unit, such as 30s, up to the limit of %v", c.limits.Wait)
	}
	return &wait, nil
}

func (c *call) after() agents.Cursor { return agents.Cursor(c.query.Get(afterParameter.Name)) }

// lasting returns the context of a stream or wait, which must outlast neither the gateway nor the caller's token.
func (c *call) lasting() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(c.ctx)
	forget := context.AfterFunc(c.stopping, cancel)
	if c.who.Expires.IsZero() {
		return ctx, func() { forget(); cancel() }
	}
	expiry := time.AfterFunc(time.Until(c.who.Expires), cancel)
	return ctx, func() { expiry.Stop(); forget(); cancel() }
}

// nothing is the reply of a route that has none.
type nothing struct{}

func (c *call) reply(status int, value any) error {
	if status == http.StatusNoContent {
		c.w.WriteHeader(status)
		return nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// Any other request has taken effect, and its answer must not wait.
	if reads(c.r) {
		if err := c.reserve(len(data)); err != nil {
			return err
		}
	}
	c.w.Header().Set("Content-Type", jsonType)
	c.w.WriteHeader(status)
	_ = c.send(append(data, '\n')) // a failure means that the caller has gone
	return nil
}

// sendItem sends one item of a stream, and gives up the room that a large one took.
func (c *call) sendItem(data []byte) error {
	if err := c.reserve(len(data)); err != nil {
		return err
	}
	if len(data) > smallBytes {
		defer c.vacate()
	}
	return c.send(data)
}

// send writes to a client for as long as it keeps reading.
func (c *call) send(data []byte) error {
	control := http.NewResponseController(c.w)
	// The deadline is lifted between sends, or HTTP/2 would end a quiet stream.
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	defer c.room.beginPiece(nil)
	drop := func() { _ = control.SetWriteDeadline(time.Now()) }
	for piece := range slices.Chunk(data, 64*limits.KiB) {
		c.room.beginPiece(drop)
		_ = control.SetWriteDeadline(time.Now().Add(c.limits.Stall)) // some wrapped writers have none
		if _, err := c.w.Write(piece); err != nil {
			return err
		}
	}
	return control.Flush()
}
