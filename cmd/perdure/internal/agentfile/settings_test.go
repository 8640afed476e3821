package agentfile_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// keysOf has the fields of an agent whose key is not their own name. One with no key holds Go code.
var keysOf = map[string]string{"Tools": "", "Guardrails": "", "Hooks": "", "ToolSources": "mcp", "OutputType": "output_schema"}

func TestEverySettingIsInAgentFilesAndTheirManual(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/agent-files.md")
	require.NoError(t, err)
	for field := range reflect.TypeFor[agents.Agent]().Fields() {
		key, listed := keysOf[field.Name]
		if !listed {
			key = strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(field.Name, "_$0"))
		} else if key == "" {
			continue
		}
		// No key takes this value, so the mistake shows that it was read.
		_, err := load(t, strings.Replace(local, key+":", "#", 1)+key+": [[{}]]\n")
		if assert.Error(t, err, "a file's %s is not read", key) {
			assert.NotContains(t, err.Error(), "unknown key", "give Agent.%s a setting tag, or read it in member", field.Name)
		}
		assert.Contains(t, string(manual), "`"+key+"`")
	}
	_, err = load(t, local+"no_such_setting: 1\n")
	require.ErrorContains(t, err, "unknown key")
}

func TestAFileSetsTheModelTimeoutAndToolErrors(t *testing.T) {
	agent, err := load(t, local+"model_timeout: 2m\ntool_errors: Show\n")
	require.NoError(t, err)
	assert.Equal(t, 2*time.Minute, agent.ModelTimeout)
	assert.Equal(t, agents.ShowToolErrors, agent.ToolErrors)
	_, err = load(t, local+"tool_errors: shw\n")
	assert.ErrorContains(t, err, "tool_errors must be one of hide, show, raise")
}
