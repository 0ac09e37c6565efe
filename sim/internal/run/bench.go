package run

import (
	"context"
	"crypto/rsa"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/siphon-sf/siphon-sf/internal/sandbox"
	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
)

// Bench holds what the runs of one mode share.
type Bench struct {
	mode    plan.Mode
	dir     string
	linger  time.Duration
	bubble  *testing.T // in fake mode
	binary  string     // in process mode
	account *Account   // in snowflake mode
	key     *rsa.PublicKey
	isQuick bool
}

// Quick returns the bench without the emulator's cross-check, which costs as much as all the rest of a run.
func (b Bench) Quick() *Bench {
	b.isQuick = true
	return &b
}

// NewFakeBench runs plans on a fake clock. Only one such run can go on in a
// process at a time, and no NATS server beside it: both share state across servers.
func NewFakeBench(t *testing.T) (*Bench, error) {
	return newBench(&Bench{mode: plan.Fake, bubble: t, linger: 3 * time.Second})
}

// NewProcessBench runs plans against siphon-sf, which it finds if binary is empty.
func NewProcessBench(ctx context.Context, binary string) (*Bench, error) {
	b, err := newBench(&Bench{mode: plan.Process})
	if err != nil {
		return nil, err
	}
	if b.binary, err = sandbox.FindBinary(ctx, binary, b.dir); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// NewSnowflakeBench runs plans against an account, each in a schema of its own.
func NewSnowflakeBench(account *Account) (*Bench, error) {
	return newBench(&Bench{mode: plan.Snowflake, account: account})
}

func newBench(b *Bench) (_ *Bench, err error) {
	if b.dir, err = os.MkdirTemp("", "simrun-"); err != nil {
		return nil, err
	}
	if b.account == nil {
		if b.key, err = sandbox.WriteKey(b.keyPath()); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

func (b *Bench) keyPath() string { return filepath.Join(b.dir, "key.p8") }

// Close removes the bench's files.
func (b *Bench) Close() error { return os.RemoveAll(b.dir) }

// Run plays a plan that Check has passed.
func (b *Bench) Run(ctx context.Context, p *plan.Plan) *Result {
	// Not deferred: a second panic would hide the goroutines that a bubble's deadlock prints.
	start := time.Now()
	result := b.run(ctx, p)
	result.Elapsed = time.Since(start)
	return result
}

func (b *Bench) run(ctx context.Context, p *plan.Plan) *Result {
	if p.Capture != "" {
		return b.replay(ctx, p)
	}
	history, err := model.Build(p)
	if err != nil {
		return b.unplayable(p, err)
	}
	return b.play(ctx, history, nil)
}

func (b *Bench) unplayable(p *plan.Plan, err error) *Result {
	return &Result{Name: p.Name, Seed: p.Seed, Mode: b.mode, Failure: &Failure{Guarantee: Broken, Detail: err.Error()}}
}

// play runs a history on the bench's clock. r is nil unless the messages come from a capture.
func (b *Bench) play(ctx context.Context, history *model.History, r *recording) (result *Result) {
	if b.mode != plan.Fake {
		return play(ctx, b, history, r)
	}
	inBubble(b.bubble, func() { result = play(context.Background(), b, history, r) })
	return result
}
