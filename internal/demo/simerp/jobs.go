package simerp

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
)

// JobFaults say how the jobs face behaves. A job meets the other faults when it runs: one that is refused fails, and one
// with a mishap vanishes, booked or not.
type JobFaults struct {
	// Takes is how long a job waits before it runs. RetryAfter, when set, is sent until it has ended.
	Takes, RetryAfter time.Duration
	// Unannounced is the share of jobs, from 0 to 1, whose 202 is lost.
	Unannounced float64
}

// job is what GET /jobs/{id} shows.
type job struct {
	State    string            `json:"state"`
	Document string            `json:"documentNumber,omitempty"`
	Error    map[string]string `json:"error,omitempty"`
	vanished bool
	started  time.Time
}

const jobRunning, jobDone, jobFailed = "running", "done", "failed"

// jobBoard holds the jobs, whose ids count from 1. ERP.mu guards it.
type jobBoard struct {
	jobs  []job
	byKey map[string]int
}

// JobsTarget is the target section for the jobs face, without its first line.
func (s *Server) JobsTarget() string {
	return fmt.Sprintf(`  url: %q
  document: documentNumber
  reason: error.message
  lookup:
    url: %q
  accepted:
    rules:
      - {body: {path: state, equals: done}, result: confirmed}
      - {body: {path: state, equals: failed}, result: rejected}
`, s.URL+"/jobs", s.LookupURL())
}

func (e *ERP) serveNewJob(w http.ResponseWriter, r *http.Request) {
	call, refusal, refused := e.admit(w, r)
	if refused {
		e.count(func(s *Stats) { s.Failed++ })
		writeError(w, refusal.Status, refusal.Message)
		return
	}
	id, announced := e.startJob(call)
	if !announced {
		dropConnection()
	}
	w.Header().Set("Location", "/jobs/"+strconv.Itoa(id))
	setRetryAfter(w, e.Faults().Jobs.RetryAfter)
	writeJSON(w, http.StatusAccepted, job{State: jobRunning})
}

// startJob answers a key that an idempotent ERP knows with the job that it started.
func (e *ERP) startJob(call Call) (id int, announced bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	board, faults := &e.board, e.faults.Jobs
	announced = e.random.Float64() >= faults.Unannounced
	if id = board.byKey[call.IdempotencyKey]; id != 0 {
		earlier := board.jobs[id-1]
		if time.Since(earlier.started) <= e.keys.window && (earlier.State != jobFailed || e.keys.storeErrors) {
			e.stats.Repeated++
			return id, announced
		}
	}
	board.jobs = append(board.jobs, job{State: jobRunning, started: time.Now()})
	id = len(board.jobs)
	if e.stats.Jobs++; e.keys.covers(call) {
		board.byKey[call.IdempotencyKey] = id
	}
	go e.runJob(id, call, faults.Takes)
	return id, announced
}

func (e *ERP) runJob(id int, call Call, after time.Duration) {
	if !duration.Wait(e.life, after) {
		return
	}
	reply := e.Apply(call)
	e.mu.Lock()
	defer e.mu.Unlock()
	switch ended := &e.board.jobs[id-1]; {
	case reply.Silence != "":
		ended.vanished = true
	case reply.Document != "":
		ended.State, ended.Document = jobDone, reply.Document
	default:
		ended.State, ended.Error = jobFailed, map[string]string{"message": reply.Message}
	}
}

func (e *ERP) serveJob(w http.ResponseWriter, r *http.Request) {
	faults := e.Faults()
	if reply, turnedAway := turnAway(w, r, faults); turnedAway {
		writeError(w, reply.Status, reply.Message)
		return
	}
	shown := e.jobByID(r.PathValue("id"))
	if shown.vanished {
		writeError(w, http.StatusNotFound, "there is no such job")
		return
	}
	if shown.State == jobRunning {
		setRetryAfter(w, faults.Jobs.RetryAfter)
	}
	writeJSON(w, http.StatusOK, shown)
}

func (e *ERP) jobByID(text string) job {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stats.Polls++
	if id, err := strconv.Atoi(text); err == nil && 0 < id && id <= len(e.board.jobs) {
		return e.board.jobs[id-1]
	}
	return job{vanished: true}
}
