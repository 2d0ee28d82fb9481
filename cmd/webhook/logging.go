package main

import (
	"os"
	"slices"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

func setUpLogging(o *options) {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	encoder := zapcore.NewJSONEncoder(encoding)
	if o.logFormat == "console" {
		encoder = zapcore.NewConsoleEncoder(encoding)
	}
	logger := zapr.NewLogger(zap.New(lazyCore{Core: zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), o.logLevel)}))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
}

// lazyCore encodes a logger's fields only when it writes a line. Each review and each reconciliation derives loggers,
// and nearly all of them write none.
type lazyCore struct {
	zapcore.Core
	fields []zapcore.Field
}

func (c lazyCore) With(fields []zapcore.Field) zapcore.Core {
	return lazyCore{c.Core, slices.Concat(c.fields, fields)}
}

func (c lazyCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(entry.Level) {
		return checked
	}
	return c.Core.With(c.fields).Check(entry, checked)
}
