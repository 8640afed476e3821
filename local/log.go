package local

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"time"

	"go.temporal.io/server/common/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"
)

const logFile = "temporal.log"

// openLog returns the server's logger. The log starts afresh with each run, so it cannot grow without end.
func (r *Runtime) openLog(to *slog.Logger) (log.Logger, error) {
	path := r.dir.File(logFile)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	logger := log.BuildZapLogger(log.Config{Level: "error", OutputFile: path})
	return log.NewZapLogger(logger.WithOptions(zap.WithFatalHook(lastWords{path}), zap.ErrorOutput(zapcore.AddSync(io.Discard)), zap.WrapCore(func(file zapcore.Core) zapcore.Core {
		return zapcore.NewTee(file, diskTroubles(cmp.Or(to, slog.Default())))
	}))), nil
}

var diskTrouble = regexp.MustCompile(`(?i)disk is full|no space left|disk I/O error|disk quota exceeded|file too large|readonly database`)

// diskTroubles passes on what the server says of its disk, where its own log cannot be written then.
func diskTroubles(to *slog.Logger) zapcore.Core {
	return zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), zapcore.AddSync(&diskWatch{to: to, rarely: rate.Sometimes{Interval: 30 * time.Second}}), zapcore.ErrorLevel)
}

type diskWatch struct {
	to     *slog.Logger
	rarely rate.Sometimes
}

func (w *diskWatch) Write(line []byte) (int, error) {
	if cause := diskTrouble.Find(line); cause != nil {
		w.rarely.Do(func() {
			w.to.Error("Temporal cannot write to the data folder. Sessions wait until it can.", "error", string(cause))
		})
	}
	return len(line), nil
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
