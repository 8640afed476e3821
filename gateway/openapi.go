package gateway

import _ "embed"

// openAPI is written from the routes by a test, which fails once the two differ.
//
//go:generate go test -run TestTheOpenAPIDocumentIsCurrent -update
//go:embed openapi.json
var openAPI []byte

func (c *call) sendOpenAPI() error {
	c.w.Header().Set("Content-Type", jsonType)
	_ = c.send(openAPI) // a failure means that the caller has gone
	return nil
}
