package local

import (
	"fmt"
	"os"
	"strings"

	"go.temporal.io/server/common/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const logFile = "temporal.log"

// openLog returns the server's logger. The log starts afresh with each run, so it cannot grow without end.
func (r *Runtime) openLog() (log.Logger, error) {
	path := r.dir.File(logFile)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	logger := log.BuildZapLogger(log.Config{Level: "error", OutputFile: path})
	return log.NewZapLogger(logger.WithOptions(zap.WithFatalHook(lastWords{path}))), nil
}

// lastWords tells the terminal why the server ends the process, which only its log would otherwise know.
type lastWords struct{ logPath string }

func (l lastWords) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	causes := []string{entry.Message}
	for _, field := range fields {
		if err, ok := field.Interface.(error); ok {
			causes = append(causes, err.Error())
		}
	}
	fmt.Fprintf(os.Stderr, "The embedded Temporal server cannot go on (see %s): %s\n", l.logPath, strings.Join(causes, ": "))
	os.Exit(1)
}
