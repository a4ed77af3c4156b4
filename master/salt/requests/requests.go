// Package requests signs Salt's minions in and answers their requests, by calling the master's services.
package requests

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/master/keys"
	"github.com/natronhq/natron/master/mine"
	"github.com/natronhq/natron/master/peer"
	"github.com/natronhq/natron/master/pillars"
	"github.com/natronhq/natron/master/salt/guards"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/uploads"
	"github.com/natronhq/natron/minion/runtime"
)

const (
	// maxValues bounds the scalars, lists and maps in the request of an accepted minion.
	maxValues = 4 << 20
	// nonceLength is how much of an answer a minion takes for its nonce.
	nonceLength = 32
)

// Services are what requests lead to.
type Services struct {
	Intake  *intake.Service
	Keys    *keys.Service
	Pillars *pillars.Service
	Mine    *mine.Service
	Files   fileserver.Service
	Peer    *peer.Service
	Uploads *uploads.Service
	Secrets *guards.Secrets
	// Tops is needed only with the option master_tops.
	Tops func(context.Context, wire.Caller, runtime.TopsOrder) ([]top.Selection, error)
	// SignedIn, if set, is told the outcome of each sign-in.
	SignedIn func(outcome string)
	// Admitted, if set, is told of each minion that signs in with its accepted key.
	Admitted func(caller wire.Caller, from netip.Addr)
	// Answered, if set, sees each job's return first, and reports whether it has taken it.
	Answered func(caller wire.Caller, jid string, load *value.Dict) bool
	// Members returns the members of a cluster to which a minion is connected for jobs. Only a Message with a Member needs it.
	Members func(caller wire.Caller) []string
}

// Service answers Salt's minions on the leader. Its Observe must be among the store's observers.
type Service struct {
	services Services
	config   *config.Master
	options  Options
	merging  pillar.Merging
	log      *slog.Logger
	// warnings bounds the log lines that requests can cause.
	warnings *rate.Limiter

	identity atomic.Pointer[identity]
	minions  minions
	limits   signInLimits
	// challenged holds the minions whose keys are vouched for and not yet proved.
	challenged minions
	// signPublicKey is nil without master_sign_pubkey.
	signPublicKey publicKeySigner
}

// New returns the service for one term.
func New(cfg *config.Master, services Services, log *slog.Logger) (*Service, error) {
	options, err := ReadOptions(cfg.Files)
	if err != nil {
		return nil, err
	}
	s := &Service{services: services, config: cfg, options: options, log: log, warnings: rate.NewLimiter(5, 100), limits: newSignInLimits()}
	s.minions.searches = newSearchLimit()
	s.challenged.searches = s.minions.searches
	if s.merging, err = config.Section[pillar.Merging](cfg.Files); err != nil {
		return nil, err
	}
	s.signPublicKey, err = newPublicKeySigner(cfg, options)
	return s, err
}

// Message is a request as it came from the network.
type Message struct {
	Envelope   *value.Dict
	Remote     netip.Addr
	RemotePort uint16
	// Member names the member which was asked, and is empty for a lone master. PublishPort is that member's.
	Member      string
	PublishPort int
	// Abandoned is set if the minion has left without an answer.
	Abandoned bool
}

// request is a message that an accepted minion's key has opened.
type request struct {
	minion   *minion
	caller   wire.Caller
	member   string
	envelope *value.Dict
	// load is without the fields that differ each time that it is sent.
	load  *value.Dict
	nonce string
	// sent is in Unix seconds by the minion's clock, and 0 in version 2.
	sent int64
}

// handler returns the value to answer with. Its error closes the connection, and the minion then sends the request again.
type handler func(*Service, context.Context, *request) (any, error)

// inClear is an answer that is not to be encrypted with the request's key.
type inClear struct{ answer any }

var handlers = map[string]handler{
	"_pillar":              (*Service).pillar,
	"_return":              (*Service).returns,
	"_minion_event":        (*Service).events,
	"_master_opts":         (*Service).masterOptions,
	"_master_tops":         (*Service).masterTops,
	"_mine":                (*Service).mineSet,
	"_mine_get":            (*Service).mineGet,
	"_mine_delete":         (*Service).mineDelete,
	"_mine_flush":          (*Service).mineFlush,
	"_serve_file":          (*Service).serveFile,
	"_file_find":           (*Service).findFile,
	"_file_hash":           (*Service).fileHash,
	"_file_hash_and_stat":  (*Service).fileHashAndStat,
	"_file_list":           listing(filePaths),
	"_file_list_emptydirs": listing(emptyDirPaths),
	"_dir_list":            listing(dirPaths),
	"_symlink_list":        listing(linkTargets),
	"_file_envs":           (*Service).fileEnvs,
	"_file_recv":           (*Service).receiveFile,
	"_register_resources":  (*Service).registerResources,
	"minion_pub":           ordering((*Service).publish),
	"minion_publish":       ordering((*Service).publishAndWait),
	"minion_runner":        ordering((*Service).callRunner),
	"pub_ret":              (*Service).publishedReturns,
	"revoke_auth":          (*Service).revoke,
	"verify_minion":        (*Service).verifyMinion,
}

// badLoad returns Salt's answer to a request that it cannot open. A minion that gets it signs in again.
func badLoad() ([]byte, error) { return pack.Encode("bad load") }

// Handle returns the bytes of the answer to a message. After an error the connection is to be closed. The context should end
// when the minion has gone: that is how a repeat of the request is known to be one.
func (s *Service) Handle(ctx context.Context, m Message) (_ []byte, err error) {
	defer panics.Recover(&err)
	if s.identity.Load() == nil {
		return nil, fmt.Errorf("the master does not have its key for Salt's minions yet: %w", wire.ErrRetry)
	}
	version, _ := m.Envelope.Get("version").(int64)
	if version < int64(s.options.MinimumVersion) {
		s.warn("a Salt minion was refused: its version of the protocol is below minimum_auth_version",
			"address", m.Remote, "id", shorten(m.Envelope.Dict("load").Str("id")), "version", version, "minimum", s.options.MinimumVersion)
		return badLoad()
	}
	switch m.Envelope.Str("enc") {
	case "aes":
		return s.handleEncrypted(ctx, m, version)
	case "clear":
		if command := m.Envelope.Dict("load").Str("cmd"); command != "_auth" {
			return nil, fmt.Errorf("the request %.80q is not served in clear text", command)
		}
		return s.signIn(ctx, m)
	}
	return nil, errors.New(`the request's "enc" is neither "aes" nor "clear"`)
}

func (s *Service) handleEncrypted(ctx context.Context, m Message, version int64) ([]byte, error) {
	sender, key, plain, err := s.minions.open(ctx, m, version)
	if err != nil {
		return nil, err
	}
	if sender == nil {
		return s.answerUnknown(ctx, m, version)
	}
	load, err := pack.DecodeMap(plain, maxValues)
	if err != nil {
		return nil, fmt.Errorf("a request of %s: %w", sender.caller.Minion(), err)
	}
	r := &request{minion: sender, caller: sender.caller, member: m.Member, envelope: m.Envelope, load: load, nonce: load.Str("nonce")}
	r.sent, _ = load.Get("ts").(int64)
	command := load.Str("cmd")
	if m.Abandoned && !isJobsReturn(load) {
		return nil, errors.New("the minion no longer waits for an answer")
	}
	if err := s.check(r, version); err != nil {
		s.refuse(r, err)
		return badLoad()
	}
	for _, field := range []string{"nonce", "ts", "tok", "sig", "traceparent", "tracestate"} {
		load.Delete(field)
	}
	handle := handlers[command]
	if handle == nil {
		handle = (*Service).unsupported
	}
	answer, err := handle(s, ctx, r)
	if errors.Is(err, wire.ErrRefused) {
		return badLoad()
	}
	if err != nil {
		if !wire.CutShort(err) {
			s.refuse(r, err)
		}
		return nil, fmt.Errorf("%.80s of %s: %w", command, r.caller.Minion(), err)
	}
	if clear, ok := answer.(inClear); ok {
		return pack.Encode(clear.answer)
	}
	packed, err := pack.Encode(answer)
	if err != nil {
		return nil, err
	}
	return pack.Encode(pack.Binary(key.Seal(r.nonce, packed)))
}

// check refuses a request that names another minion, or is too old.
func (s *Service) check(r *request, version int64) error {
	if err := r.checkID(r.load); err != nil {
		return err
	}
	if len(r.nonce) != nonceLength {
		return errors.New("it has no nonce")
	}
	if version >= sessionVersion && s.options.RequestTTL > 0 {
		sent, _ := value.Number(r.load.Get("ts"))
		if time.Since(time.Unix(int64(sent), 0)) > s.options.RequestTTL {
			return errors.New("it is older than request_server_ttl; check the minion's clock")
		}
	}
	return nil
}

func (r *request) checkID(load *value.Dict) error {
	if id, named := load.Lookup("id"); named && value.Str(id) != r.caller.Minion() {
		return fmt.Errorf("it names another minion, %.80q", value.Str(id))
	}
	return nil
}

func (s *Service) warn(message string, args ...any) {
	if s.warnings.Allow() {
		s.log.Warn(message, args...)
	}
}

// refuse logs why a request, or a part of it, is not carried out. Salt's protocol has no way to tell the minion.
func (s *Service) refuse(r *request, why error) {
	s.warn("a Salt minion's request was refused", "minion", r.caller.Minion(), "request", shorten(r.load.Str("cmd")), "cause", why)
}

// answerOr returns an answer if err is nil, and else logs the error and returns the answer that stands for failure. An error
// that says nothing about the request itself is passed on.
func (s *Service) answerOr(r *request, answer, failure any, err error) (any, error) {
	if err == nil || transient(err) {
		return answer, err
	}
	s.refuse(r, err)
	return failure, nil
}

func transient(err error) bool {
	return wire.CutShort(err) || errors.Is(err, wire.ErrRefused) || errors.Is(err, context.DeadlineExceeded)
}

func shorten(text string) string { return fmt.Sprintf("%.80s", text) }

func (s *Service) unsupported(_ context.Context, r *request) (any, error) {
	if r.load.Str("cmd") == "_syndic_return" {
		return s.answerOr(r, nil, false, errors.New("a syndic is not supported"))
	}
	return s.answerOr(r, nil, false, errors.New("this request is not supported"))
}

func (s *Service) registerResources(_ context.Context, r *request) (any, error) {
	if value.Truth(r.load.Get("resources")) {
		return s.answerOr(r, nil, false, errors.New("a minion's resources are not supported, and cannot be targeted"))
	}
	return true, nil
}

// verifyMinion has nothing left to do: the request's key has proved who sent it.
func (*Service) verifyMinion(context.Context, *request) (any, error) { return true, nil }

func (s *Service) revoke(_ context.Context, r *request) (any, error) {
	attempt := r.attempt()
	attempt.Lasting = true // the same key may be accepted again
	return s.answerOr(r, true, false, s.services.Keys.RevokeIf(r.caller, attempt.Once))
}
