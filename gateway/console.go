package gateway

import (
	"bytes"
	"cmp"
	"embed"
	"net/http"
	"path"
	"time"
)

// The console is plain modules and CSS, served as they are written.
//
//go:embed console
var consoleFiles embed.FS

// consoleTypes does not leave it to the system's table, which on some machines would stop modules from loading.
var consoleTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
	".txt": "text/plain; charset=utf-8",
}

func (c *call) console() error {
	name := cmp.Or(c.r.PathValue("file"), "index.html")
	data, err := consoleFiles.ReadFile("console/" + name)
	if err != nil {
		return noRoute.because("the console has no file %.80q", name)
	}
	c.w.Header().Set("Content-Type", consoleTypes[path.Ext(name)])
	c.w.Header().Set("Cache-Control", "no-cache")
	c.w.Header().Set("ETag", `"`+digest(string(data))+`"`)
	http.ServeContent(c.w, c.r, name, time.Time{}, bytes.NewReader(data))
	return nil
}
