package otlp

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExportsOnlyWhatTheEnvironmentAsksFor(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector.test "
	for environment, want := range map[string]struct {
		traces, metrics protocol
		mistake         string
	}{
		"": {},
		"OTEL_SERVICE_NAME=shop OTEL_EXPORTER_OTLP_PROTOCOL=grpc": {},
		endpoint:                                {traces: overHTTP, metrics: overHTTP},
		endpoint + "OTEL_SDK_DISABLED=TRUE":     {},
		endpoint + "OTEL_METRICS_EXPORTER=none": {traces: overHTTP},
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=GRPC OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf": {traces: overGRPC, metrics: overHTTP},
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://collector.test/v1/traces":                           {traces: overHTTP},
		"OTEL_METRICS_EXPORTER=otlp":                              {metrics: overHTTP},
		"OTEL_TRACES_EXPORTER=zipkin":                             {mistake: `OTEL_TRACES_EXPORTER is "zipkin"`},
		"OTEL_EXPORTER_OTLP_ENDPOINT=collector.test:4317":         {mistake: "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL"},
		endpoint + "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/json": {mistake: `OTEL_EXPORTER_OTLP_TRACES_PROTOCOL is "http/json"`},
	} {
		variables := map[string]string{}
		for variable := range strings.FieldsSeq(environment) {
			name, value, _ := strings.Cut(variable, "=")
			variables[name] = value
		}
		getenv := func(name string) string { return variables[name] }
		traces, err := protocolFor("TRACES", getenv)
		if want.mistake != "" {
			require.ErrorContains(t, err, want.mistake)
			continue
		}
		require.NoError(t, err)
		metrics, err := protocolFor("METRICS", getenv)
		require.NoError(t, err)
		require.Equal(t, []protocol{want.traces, want.metrics}, []protocol{traces, metrics}, environment)
	}
}
