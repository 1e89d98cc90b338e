package harness

import (
	"net/http"
	"sync"
	"time"
)

// Lockstep counts round trips. It holds back the replies until the client has been quiet for a while,
// and then gives them all at once. A slow machine can only add rounds.
type Lockstep struct {
	// Quiet is how long a round stays open after a request has arrived or been answered.
	Quiet time.Duration
	// Settled keeps a round open while it is false, so that the controllers' work counts for nothing.
	Settled func() bool

	mu     sync.Mutex
	rounds []*round
}

type round struct {
	requests []string
	timer    *time.Timer
	over     chan struct{}
}

// Fault is what to inject.
func (l *Lockstep) Fault(w http.ResponseWriter, r *http.Request, next http.Handler) {
	current := l.join(r.Method + " " + r.URL.Path)
	next.ServeHTTP(heldReply{w, func() {
		l.prolong(current)
		<-current.over
	}}, r)
}

// Rounds returns the requests of each round.
func (l *Lockstep) Rounds() [][]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var rounds [][]string
	for _, r := range l.rounds {
		rounds = append(rounds, r.requests)
	}
	return rounds
}

func (l *Lockstep) join(request string) *round {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.rounds) == 0 || !l.rounds[len(l.rounds)-1].timer.Stop() {
		next := &round{over: make(chan struct{})}
		next.timer = time.AfterFunc(time.Hour, func() { l.end(next) })
		l.rounds = append(l.rounds, next)
	}
	current := l.rounds[len(l.rounds)-1]
	current.requests = append(current.requests, request)
	current.timer.Reset(l.Quiet)
	return current
}

func (l *Lockstep) end(r *round) {
	for deadline := time.Now().Add(patience); !l.Settled() && time.Now().Before(deadline); {
		time.Sleep(l.Quiet)
	}
	close(r.over)
}

func (l *Lockstep) prolong(r *round) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.timer.Stop() {
		r.timer.Reset(l.Quiet)
	}
}

// heldReply calls wait when the server answers.
type heldReply struct {
	http.ResponseWriter
	wait func()
}

func (h heldReply) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h heldReply) WriteHeader(code int) {
	h.wait()
	h.ResponseWriter.WriteHeader(code)
}
