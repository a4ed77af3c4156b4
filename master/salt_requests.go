package master

import (
	"context"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt"
	"github.com/natronhq/natron/master/salt/guards"
	"github.com/natronhq/natron/master/salt/requests"
)

// newRequests returns the service that answers Salt's minions with the others of a term.
func (p *process) newRequests(t *term, s *services) (*requests.Service, error) {
	return requests.New(p.config, requests.Services{
		Intake: s.Intake, Keys: s.Keys, Pillars: s.Pillars, Mine: s.Mine, Files: s.Files, Peer: s.Peer, Tops: s.Tops, Uploads: s.Uploads,
		Secrets: guards.NewSecrets(t.store, s.Pillars.Compile), Answered: s.publisher.Answered, SignedIn: p.metrics.Salt.CountSignIn,
		Members: s.publisher.Members, Admitted: s.publisher.SignedIn,
	}, p.options.Log)
}

// answerSaltMinion is what the door for Salt's protocol calls with a minion's envelope.
func (s *services) answerSaltMinion(ctx context.Context, envelope *value.Dict, from salt.Origin) ([]byte, error) {
	return s.requests.Handle(ctx, requests.Message{
		Envelope: envelope, Remote: from.Remote.Addr(), RemotePort: from.Remote.Port(),
		Member: from.Member, PublishPort: from.PublishPort, Abandoned: from.Abandoned,
	})
}
