// Package dotest serves the part of DigitalOcean's API that the driver uses, on loopback, as the published OpenAPI
// description has it.
package dotest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Token is the one token that a server accepts.
const Token = "dop_v1_for_tests_only"

// maxPage is far below the real limit, so that short lists have several pages.
const maxPage = 3

type object = map[string]any

// Fault makes the next request whose "METHOD /path" begins with Request fail.
type Fault struct {
	Request string
	// Status is what is answered. With 0 the connection is dropped.
	Status int
	// Acts lets the request have its effect all the same, and Hidden keeps a new droplet out of so many lists.
	Acts   bool
	Hidden int
}

type droplet struct {
	id   int
	name string
	tags []string
	gpu  bool
	off  bool
	// Slow actions are counted in looks: a droplet boots, and goes once it is deleted, by being asked for.
	hidden, booting, going int
}

// Server is one account. Its droplets have the address 127.0.0.1.
type Server struct {
	URL      string
	mu       sync.Mutex
	droplets []*droplet
	created  int
	faults   []Fault
	hide     int
	actions  []*action
	// The answers to the requests that begin with held wait until released is closed.
	held     string
	released chan struct{}
}

// New starts a server for one test.
func New(t testing.TB) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v2/droplets", s.create)
	mux.HandleFunc("GET /v2/droplets", s.list)
	mux.HandleFunc("/v2/droplets/{id}", s.one)
	mux.HandleFunc("POST /v2/droplets/{id}/actions", s.act)
	mux.HandleFunc("GET /v2/droplets/{id}/actions/{action}", s.progress)
	for path, items := range map[string][]object{
		"regions": {{"slug": "nyc3", "name": "New York 3", "available": true}, {"slug": "ams3", "name": "Amsterdam 3", "available": true}},
		"sizes":   {{"slug": "s-1vcpu-1gb"}, {"slug": "s-1vcpu-2gb"}, {"slug": "s-2vcpu-2gb"}, {"slug": "s-2vcpu-4gb"}},
		"images":  {{"id": 1, "name": "a"}, {"id": 2, "name": "b"}, {"id": 3, "name": "c"}, {"id": 4, "slug": "debian-12-x64", "name": "12 x64"}},
	} {
		mux.HandleFunc("GET /v2/"+path, func(w http.ResponseWriter, r *http.Request) { s.page(w, r, path, items) })
	}
	mux.HandleFunc("GET /v2/account/keys", func(w http.ResponseWriter, r *http.Request) {
		s.page(w, r, "ssh_keys", []object{{"id": 512189, "name": "ops"}})
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.serve(mux, w, r)
		s.wait(r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Fail queues faults.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Hold lets the requests whose "METHOD /path" begins so have their effect, and keeps their answers back.
func (s *Server) Hold(request string) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	released := make(chan struct{})
	s.held, s.released = request, released
	return func() { close(released) }
}

// wait keeps back an answer, which is too short to have left the server's buffer.
func (s *Server) wait(r *http.Request) {
	s.mu.Lock()
	held, released := s.held, s.released
	s.mu.Unlock()
	if held != "" && strings.HasPrefix(r.Method+" "+r.URL.Path, held) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	}
}

// Add makes a running droplet, as somebody else might.
func (s *Server) Add(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.created++
	s.droplets = append(s.droplets, &droplet{id: s.created, name: name})
}

// AddGPU is Add for a droplet with a GPU, which only lists by tag or of such droplets have.
func (s *Server) AddGPU(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.created++
	s.droplets = append(s.droplets, &droplet{id: s.created, name: name, gpu: true})
}

// Copy makes a running droplet with the tags of the newest one.
func (s *Server) Copy(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.created++
	s.droplets = append(s.droplets, &droplet{id: s.created, name: name, tags: s.droplets[len(s.droplets)-1].tags})
}

// Droplets returns the names of those that there are, in order, and how many there have ever been.
func (s *Server) Droplets() (names []string, ever int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.droplets {
		names = append(names, d.name)
	}
	slices.Sort(names)
	return names, s.created
}

func (s *Server) serve(mux http.Handler, w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Header.Get("Authorization") != "Bearer "+Token {
		refuse(w, http.StatusUnauthorized, "Unable to authenticate you.")
		return
	}
	i := slices.IndexFunc(s.faults, func(f Fault) bool { return strings.HasPrefix(r.Method+" "+r.URL.Path, f.Request) })
	if i < 0 {
		mux.ServeHTTP(w, r)
		return
	}
	fault := s.faults[i]
	s.faults = slices.Delete(s.faults, i, i+1)
	if fault.Acts {
		s.hide = fault.Hidden
		mux.ServeHTTP(httptest.NewRecorder(), r)
	}
	if fault.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Ratelimit-Reset", "1")
	refuse(w, fault.Status, http.StatusText(fault.Status))
}

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have been killed
}

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, object{"id": strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_"), "message": message})
}

func (s *Server) page(w http.ResponseWriter, r *http.Request, key string, items []object) {
	page, _ := strconv.Atoi(r.FormValue("page"))
	page = max(page, 1)
	pages := object{}
	if page*maxPage < len(items) {
		link := s.URL + r.URL.Path + "?page=%d"
		pages = object{"next": fmt.Sprintf(link, page+1), "last": fmt.Sprintf(link, (len(items)-1)/maxPage+1)}
	}
	shown := append([]object{}, items[min((page-1)*maxPage, len(items)):min(page*maxPage, len(items))]...)
	answer(w, http.StatusOK, object{key: shown, "links": object{"pages": pages}, "meta": object{"total": len(items)}})
}

func (d *droplet) look() object {
	status, v4 := "active", []object{{"ip_address": "127.0.0.1", "type": "public"}}
	if d.booting > 0 {
		d.booting, status, v4 = d.booting-1, "new", []object{}
	} else if d.off {
		status = "off"
	}
	return object{
		"id": d.id, "name": d.name, "status": status, "tags": d.tags, "size_slug": "s-1vcpu-1gb",
		"image": object{"name": "12 x64"}, "networks": object{"v4": v4, "v6": []object{}},
	}
}

func (s *Server) create(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Name, Region, Size string
		Image              any
		Tags               []string
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Name == "" || body.Region == "" || body.Image == nil || !strings.HasPrefix(body.Size, "s-") {
		refuse(w, http.StatusUnprocessableEntity, "You specified an invalid size for Droplet creation.")
		return
	}
	s.created++
	d := &droplet{id: s.created, name: body.Name, tags: body.Tags, booting: 4, hidden: s.hide}
	s.droplets = append(s.droplets, d)
	s.hide = 0
	answer(w, http.StatusAccepted, object{"droplet": d.look(), "links": object{"actions": []object{{"id": d.id, "rel": "create"}}}})
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	var items []object
	name, tag := r.FormValue("name"), r.FormValue("tag_name")
	for _, d := range s.droplets {
		switch {
		case name != "" && !strings.EqualFold(name, d.name), tag != "" && !slices.Contains(d.tags, tag):
		case tag == "" && d.gpu != (r.FormValue("type") == "gpus"):
		case d.hidden > 0:
			d.hidden--
		default:
			items = append(items, d.look())
		}
	}
	s.page(w, r, "droplets", items)
}

func (s *Server) one(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(s.droplets, func(d *droplet) bool { return strconv.Itoa(d.id) == r.PathValue("id") })
	if i < 0 {
		refuse(w, http.StatusNotFound, "The resource you requested could not be found.")
		return
	}
	switch d := s.droplets[i]; {
	case r.Method == http.MethodDelete && d.booting > 0:
		d.booting--
		refuse(w, http.StatusUnprocessableEntity, "Droplet already has a pending event.")
	case r.Method == http.MethodDelete:
		d.going = 2
		w.WriteHeader(http.StatusNoContent)
	default:
		answer(w, http.StatusOK, object{"droplet": d.look()})
		d.going--
		if d.going == 0 {
			s.droplets = slices.Delete(s.droplets, i, i+1)
		}
	}
}
