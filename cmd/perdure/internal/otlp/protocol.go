package otlp

import (
	"fmt"
	"net/url"
	"strings"
)

type protocol string

const (
	off      protocol = ""
	overHTTP protocol = "http/protobuf"
	overGRPC protocol = "grpc"
)

// protocolFor says how a signal, TRACES or METRICS, is to be sent. Unlike the
// standard's default, nothing is unless a variable names an endpoint or an exporter.
func protocolFor(signal string, getenv func(string) string) (protocol, error) {
	word := func(name string) string { return strings.ToLower(strings.TrimSpace(getenv(name))) }
	// A signal's own variable goes before the general one.
	setting := func(suffix string) (name, value string) {
		if name = "OTEL_EXPORTER_OTLP_" + signal + "_" + suffix; word(name) == "" {
			name = "OTEL_EXPORTER_OTLP_" + suffix
		}
		return name, word(name)
	}

	exporterName := "OTEL_" + signal + "_EXPORTER"
	endpointName, endpoint := setting("ENDPOINT")
	switch exporter := word(exporterName); {
	case word("OTEL_SDK_DISABLED") == "true", exporter == "none", exporter == "" && endpoint == "":
		return off, nil
	case exporter != "" && exporter != "otlp":
		return off, fmt.Errorf("%s is %.40q; perdure knows otlp and none", exporterName, exporter)
	}
	// The SDK would pass over a malformed endpoint, and send to its default one.
	if u, err := url.Parse(endpoint); endpoint != "" && (err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https")) {
		return off, fmt.Errorf("%s must be a URL that begins with http:// or https://", endpointName)
	}
	switch name, value := setting("PROTOCOL"); protocol(value) {
	case "", overHTTP:
		return overHTTP, nil
	case overGRPC:
		return overGRPC, nil
	default:
		return off, fmt.Errorf("%s is %.40q; perdure knows %s and %s", name, value, overHTTP, overGRPC)
	}
}
