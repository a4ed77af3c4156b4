package master

import (
	"github.com/natronhq/natron/internal/fileserver"
	"github.com/natronhq/natron/internal/render"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

func (m *master) wireReactor() error {
	list, err := rules.Parse(m.Config.Opts.Get("reactor"))
	if err != nil {
		return m.Config.Errorf("reactor", "%w", err)
	}
	reactions := &reactor.Reactor{
		Context: m.ctx, Rules: rules.NewSet(list), Store: m.Store, Jobs: m.dispatcher(), Renderer: m.reactionRenderer, Log: m.options.Log,
	}
	m.observers = append(m.observers, reactions.Observe)
	return nil
}

func (m *master) reactionRenderer() *render.Renderer {
	env := m.Host.Env("", "Reactor")
	env.Files = fileserver.Snapshot(env.Files)
	renderer := env.Renderer(m.ctx)
	renderer.KeepTypes = true
	return renderer
}
