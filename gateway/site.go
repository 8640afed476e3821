package gateway

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// contentPolicy lets the console run its own files and talk to its own origin.
// With Trusted Types and no policy, no string can become markup either.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func protect(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// A site is the names under which the gateway may be reached, and the pages that may call it.
type site struct {
	// url is nil if the gateway was not told its address.
	url     *url.URL
	origins []string
}

func newSite(address string, origins []string) (s site, err error) {
	if address != "" {
		if s.url, err = parseURL("the gateway's URL", address); err != nil {
			return s, err
		}
	}
	for _, origin := range origins {
		u, err := parseURL("an origin", origin)
		if err != nil {
			return s, err
		} else if u.Path != "" {
			return s, fmt.Errorf("an origin has no path; write %s", originOf(u))
		}
		s.origins = append(s.origins, originOf(u))
	}
	return s, nil
}

// originOf spells an origin as browsers do.
func originOf(u *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual)
}

func hostOf(address string) string { return strings.ToLower((&url.URL{Host: address}).Hostname()) }

func isLoopback(address string) bool {
	ip, err := netip.ParseAddr(hostOf(address))
	return hostOf(address) == "localhost" || (err == nil && ip.IsLoopback())
}

// admit refuses what another site's page could make a browser send, by its own
// request or by pointing its name at this machine.
func (s site) admit(w http.ResponseWriter, r *http.Request, open bool) *problem {
	proxied := r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != ""
	if open && (proxied || !isLoopback(r.RemoteAddr)) {
		return forbidden.because("this gateway has no authentication, so it serves only its own machine, and through no proxy")
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	particular := open || s.url != nil || (local != nil && isLoopback(local.String()))
	known := isLoopback(r.Host) || (s.url != nil && hostOf(r.Host) == hostOf(s.url.Host))
	// A load balancer checks a replica by its address.
	if particular && !known && r.URL.Path != healthPath {
		return foreignHost.because("this gateway does not go by the name %.100q; if it should, give it its URL", r.Host)
	}

	w.Header().Add("Vary", "Origin")
	origin, from := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	switch {
	case slices.Contains(s.origins, origin):
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
	case origin != "" && !s.isOwn(origin, r):
		return foreignOrigin.because("pages at %.100q may not call this gateway; if they should, add it to its origins", origin)
	case origin == "" && strings.HasPrefix(r.URL.Path, "/v1/") && (from == "cross-site" || from == "same-site"):
		return foreignOrigin.because("another site's page may not load this")
	}
	return nil
}

func (s site) isOwn(origin string, r *http.Request) bool {
	if s.url != nil && !isLoopback(r.Host) {
		return origin == originOf(s.url)
	}
	host := strings.ToLower(r.Host)
	return origin == "http://"+host || origin == "https://"+host || (s.url != nil && origin == originOf(s.url))
}

// takesCookies keeps the console's sign-in from other origins, even those that may use a token.
func (s site) takesCookies(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin == "" || s.isOwn(origin, r)
}

// preflight answers a browser's question before a call from an admitted origin.
func (s site) preflight(w http.ResponseWriter, r *http.Request) (answered bool) {
	if r.Method != http.MethodOptions || !slices.Contains(s.origins, r.Header.Get("Origin")) {
		return false
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, Last-Event-ID, A2A-Version, Mcp-Protocol-Version, Mcp-Method, Mcp-Name, "+callerHeader)
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}

// cookie returns one that scripts cannot read. Over HTTPS its prefix keeps sibling domains from setting it.
func (s site) cookie(r *http.Request, name, value string) *http.Cookie {
	c := &http.Cookie{Name: name, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if c.Secure = r.TLS != nil || cmp.Or(s.url, &url.URL{}).Scheme == "https"; c.Secure {
		c.Name = "__Host-" + name
	}
	if value == "" {
		c.MaxAge = -1
	}
	return c
}

func (s site) readCookie(r *http.Request, name string) string {
	if c, err := r.Cookie(s.cookie(r, name, "").Name); err == nil && s.takesCookies(r) {
		return c.Value
	}
	return ""
}
