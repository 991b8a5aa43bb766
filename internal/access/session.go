package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// sessionLength covers a working day.
const sessionLength = 12 * time.Hour

// AllowSessions lets browsers sign in with a token. The cookie is named after the pipeline,
// because browsers share cookies between the ports of one host.
func (r *Router) AllowSessions(pipeline string) { r.cookieName = "eoio_session_" + pipeline }

// HasTokens reports whether there is anything to sign in with.
func (r *Router) HasTokens() bool { return len(r.credentials) > 0 }

// HasSession reports whether the request has a cookie from SignIn that is still good.
func (r *Router) HasSession(request *http.Request) bool {
	_, found := r.session(request, time.Now())
	return found
}

// SignIn trades a token for a cookie that every instance with that token accepts, and that does not contain it.
func (r *Router) SignIn(w http.ResponseWriter, request *http.Request, token string) (Principal, *Problem) {
	if problem := r.refuseOtherSites(request); problem != nil {
		return Principal{}, problem
	}
	token = strings.TrimSpace(token)
	who, known := r.credentials.find(token)
	if !known {
		return who, NewProblem(http.StatusUnauthorized, "unauthorized", "this token is not known: check that all of it was copied")
	}
	ends := strconv.FormatInt(time.Now().Add(sessionLength).Unix(), 10)
	r.setCookie(w, request, ends+"."+r.seal(credential{sha256.Sum256([]byte(token)), who}, ends), 0)
	return who, nil
}

// SignOut makes the browser forget its cookie.
func (r *Router) SignOut(w http.ResponseWriter, request *http.Request) *Problem {
	problem := r.refuseOtherSites(request)
	if problem == nil {
		r.setCookie(w, request, "", -1)
	}
	return problem
}

func (r *Router) setCookie(w http.ResponseWriter, request *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: r.cookieName, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// The origin tells of TLS that something in front has ended.
		Secure: request.TLS != nil || strings.HasPrefix(request.Header.Get("Origin"), "https:"),
	})
}

// seal is keyed by the token, so instances need share no other secret, and changing a token ends its sessions.
func (r *Router) seal(c credential, ends string) string {
	mac := hmac.New(sha256.New, c.digest[:])
	mac.Write([]byte(r.cookieName + "\n" + c.principal.Name + "\n" + ends))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (r *Router) session(request *http.Request, now time.Time) (Principal, bool) {
	cookie, err := request.Cookie(r.cookieName)
	if err != nil || r.cookieName == "" {
		return Principal{}, false
	}
	ends, seal, _ := strings.Cut(cookie.Value, ".")
	if end, err := strconv.ParseInt(ends, 10, 64); err != nil || now.Unix() >= end {
		return Principal{}, false
	}
	for _, c := range r.credentials {
		if hmac.Equal([]byte(seal), []byte(r.seal(c, ends))) {
			return c.principal, true
		}
	}
	return Principal{}, false
}

// refuseOtherSites guards whatever a browser adds to a request by itself: a cookie, a proxy's sign-in, or being on this machine.
func (r *Router) refuseOtherSites(request *http.Request) *Problem {
	if r.origins.Check(request) != nil {
		return NewProblem(http.StatusForbidden, "forbidden", "pages of other sites may use this API only with a token in the header Authorization")
	}
	return nil
}
