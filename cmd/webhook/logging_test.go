package main

import (
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func TestALineHasTheFieldsOfItsOwnLoggerOnly(t *testing.T) {
	var out strings.Builder
	encoder := zapcore.NewJSONEncoder(zapcore.EncoderConfig{MessageKey: "msg"})
	parent := zap.New(lazyCore{Core: zapcore.NewCore(encoder, zapcore.AddSync(&out), zapcore.InfoLevel)}).With(zap.Int("a", 1))
	first, second := parent.With(zap.Int("b", 2)), parent.With(zap.Int("c", 3))
	first.Info("first", zap.Int("d", 4))
	second.Debug("hidden")
	second.Info("second")
	if want := `{"msg":"first","a":1,"b":2,"d":4}` + "\n" + `{"msg":"second","a":1,"c":3}` + "\n"; out.String() != want {
		t.Errorf("got %s", out.String())
	}
}
