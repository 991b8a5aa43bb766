package target

import (
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// vault knows the configured secrets, and those that turn up while eoio runs: tokens, cookies and files' contents.
type vault struct {
	configured secrets
	all        atomic.Pointer[secrets]

	mu sync.Mutex
	// learned keeps the latest values of each kind, as a reply can repeat one that has just been replaced.
	learned map[string][]string
}

func newVault(configured secrets) *vault {
	v := &vault{configured: configured, learned: map[string][]string{}}
	v.rebuild()
	return v
}

func (v *vault) learn(kind, value string) {
	const kept = 2 * maxCookies
	v.mu.Lock()
	defer v.mu.Unlock()
	if values := v.learned[kind]; value != "" && !slices.Contains(values, value) {
		v.learned[kind] = append(values[max(0, len(values)+1-kept):], value)
		v.rebuild()
	}
}

func (v *vault) rebuild() {
	all := secrets{credentials: slices.Clone(v.configured.credentials), suspects: slices.Clone(v.configured.suspects)}
	for _, values := range v.learned {
		for _, value := range values {
			all.addHeader(headerAuthorization, value)
		}
	}
	all.buildHider()
	v.all.Store(&all)
}

func (v *vault) reason(text string) string     { return v.all.Load().reason(text) }
func (v *vault) identifier(text string) string { return v.all.Load().identifier(text) }
func (v *vault) hide(text string) string       { return v.all.Load().hider.Replace(text) }

// address leaves out the login, which travels as a header.
func (v *vault) address(address *url.URL) string {
	return address.Scheme + "://" + address.Host + v.hide(address.RequestURI())
}

// body hides only what is certainly a secret, because the rest of a body is the user's data.
func (v *vault) body(text string) string {
	for _, secret := range v.all.Load().credentials {
		if len(secret) >= minSecretBytes {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	return text
}
