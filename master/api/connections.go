package api

import (
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
)

func (x *exchange) listConnections() error {
	all, err := ask(x, connect.StatusMethod, wire.Nothing{})
	return x.answer(connect.Documents(all), err)
}
