package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/logfile"
)

// daemonLog is where a daemon logs: to standard error, and to a file if it has one.
type daemonLog struct {
	console, file slog.Handler
	json          bool
	close         func() error
}

func logHandler(to io.Writer, levelName string, json bool) (slog.Handler, error) {
	level, ok := logLevels[strings.ToLower(levelName)]
	if !ok {
		return nil, fmt.Errorf("the log level is %q, want debug, info, warning, error or quiet", levelName)
	}
	if json {
		return slog.NewJSONHandler(to, &slog.HandlerOptions{Level: level}), nil
	}
	return slog.NewTextHandler(to, &slog.HandlerOptions{Level: level}), nil
}

// openDaemonLog opens the log of a daemon. One that is detached has its file for standard error, and so logs only once.
func (a *app) openDaemonLog(cfg *config.Common, d *daemonFlags, path string) (*daemonLog, error) {
	options, err := config.Section[logfile.Options](cfg.Files)
	if err != nil {
		return nil, err
	}
	if options.Format != "text" && options.Format != "json" {
		return nil, cfg.Errorf("log_format", "log_format is %q, want text or json", options.Format)
	}
	l := &daemonLog{console: slog.DiscardHandler, file: slog.DiscardHandler, json: options.Format == "json", close: func() error { return nil }}
	level := cmp.Or(a.logLevel, cfg.LogLevel)
	if !d.detached {
		l.console, err = logHandler(a.stderr, level, l.json)
	}
	if err != nil || path == "" {
		return l, err
	}
	file, err := logfile.Open(path)
	if err != nil {
		return nil, err
	}
	l.close = file.Close
	l.file, err = logHandler(file, cmp.Or(d.fileLevel, options.FileLevel, level), l.json)
	return l, err
}

func (l *daemonLog) logger() *slog.Logger { return slog.New(slog.NewMultiHandler(l.console, l.file)) }

// fatal logs why a daemon ends, and returns the error that is left to print.
func (l *daemonLog) fatal(err error, detached bool) error {
	const message = "the daemon ends"
	if l.json {
		l.logger().Error(message, "cause", err)
		return exit(1)
	}
	if !detached {
		slog.New(l.file).Error(message, "cause", err)
	}
	return err
}
