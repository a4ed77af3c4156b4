package api

import (
	"context"
	_ "embed"
	"errors"
	"net/http"

	"github.com/natronhq/natron/internal/lang/value"
)

//go:embed openapi.yaml
var openAPI string

func (x *exchange) describeAPI() error {
	return x.send(http.StatusOK, "application/yaml", []byte(openAPI))
}

func (x *exchange) health() error { return x.reply(http.StatusOK, value.NewDict("return", "ok")) }

func (x *exchange) readiness() error {
	err := x.process.Ready()
	if err == nil && x.client.Address() == "" {
		err = errors.New("the API is not connected to its master")
	}
	if err != nil {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return x.health()
}

func (x *exchange) metrics() error {
	ctx, cancel := context.WithTimeout(x.r.Context(), requestTimeout)
	defer cancel()
	text, err := x.process.Metrics(ctx, x.client.Client)
	if err != nil {
		return x.ifNotReady(err)
	}
	return x.send(http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", text)
}
