package target

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// AuthConfig holds at most one way to log in.
type AuthConfig struct {
	Basic  *BasicAuth  `yaml:"basic"`
	Bearer *BearerAuth `yaml:"bearer"`
	OAuth2 *OAuth2Auth `yaml:"oauth2"`
}

// BasicAuth is a user name with a password, or with a file that holds one.
type BasicAuth struct {
	Username     string `yaml:"username"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"password_file"`
}

// BearerAuth is a token, or a file that holds one.
type BearerAuth struct {
	Token     string `yaml:"token"`
	TokenFile string `yaml:"token_file"`
}

// OAuth2Auth is the client credentials grant.
type OAuth2Auth struct {
	TokenURL         string   `yaml:"token_url"`
	ClientID         string   `yaml:"client_id"`
	ClientSecret     string   `yaml:"client_secret"`
	ClientSecretFile string   `yaml:"client_secret_file"`
	Scopes           []string `yaml:"scopes"`
	// Params are further form fields, such as audience.
	Params map[string]string `yaml:"params"`
	// CredentialsIn is "header", the default, or "body".
	CredentialsIn string `yaml:"credentials_in"`
}

// ResolvePaths passes every file name through resolve.
func (c *Config) ResolvePaths(resolve func(*string)) {
	paths := []*string{&c.TLS.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile}
	if basic := c.Auth.Basic; basic != nil {
		paths = append(paths, &basic.PasswordFile)
	}
	if bearer := c.Auth.Bearer; bearer != nil {
		paths = append(paths, &bearer.TokenFile)
	}
	if oauth := c.Auth.OAuth2; oauth != nil {
		paths = append(paths, &oauth.ClientSecretFile)
	}
	for _, path := range paths {
		resolve(path)
	}
	for name, path := range c.HeaderFiles {
		resolve(&path)
		c.HeaderFiles[name] = path
	}
}

// login is how requests prove who sends them. Making one reads no file, so that a machine without
// the secrets can load the configuration.
type login struct {
	AuthConfig
	// scheme is the first word of Authorization, or "" without auth.
	scheme string
	secret secretSource
	// headers has canonical names.
	headers map[string]secretSource
}

func (c Config) compileLogin(p *plan) (l login, err error) {
	l.AuthConfig = c.Auth
	if l.headers, err = c.compileHeaderFiles(); err != nil {
		return l, err
	}
	switch basic, bearer, oauth := c.Auth.Basic, c.Auth.Bearer, c.Auth.OAuth2; c.Auth {
	case AuthConfig{}:
		return l, nil
	case AuthConfig{Basic: basic}:
		l.scheme, l.secret = "Basic", secretSource{"auth.basic.password", basic.Password, basic.PasswordFile}
		if basic.Username == "" || strings.Contains(basic.Username, ":") {
			return l, badConfig("auth.basic.username", "is required, and cannot hold a colon")
		}
	case AuthConfig{Bearer: bearer}:
		l.scheme, l.secret = "Bearer", secretSource{"auth.bearer.token", bearer.Token, bearer.TokenFile}
	case AuthConfig{OAuth2: oauth}:
		l.scheme, l.secret = "Bearer", secretSource{"auth.oauth2.client_secret", oauth.ClientSecret, oauth.ClientSecretFile}
		if err := oauth.check(); err != nil {
			return l, err
		}
	default:
		return l, badConfig("auth", "has more than one of basic, bearer and oauth2: keep one")
	}
	if _, inFile := l.headers[headerAuthorization]; inFile || p.header[headerAuthorization] != nil || p.call.address.origin.User != nil {
		return l, badConfig("auth", "competes with an Authorization header or a login in target.url: keep one")
	}
	// A client certificate can take the place of a client's secret.
	if l.OAuth2 != nil && c.TLS.CertFile != "" && l.secret.isEmpty() {
		return l, nil
	}
	return l, l.secret.check()
}

func (o *OAuth2Auth) check() error {
	if _, err := parseFixedURL(o.TokenURL); err != nil {
		return badConfig("auth.oauth2.token_url", "%v", err)
	}
	switch {
	case o.ClientID == "":
		return badConfig("auth.oauth2.client_id", "is required")
	case !slices.Contains([]string{"", "header", "body"}, o.CredentialsIn):
		return badConfig("auth.oauth2.credentials_in", "is %q: use header or body", o.CredentialsIn)
	}
	for _, name := range []string{"grant_type", "scope", "client_id", "client_secret"} {
		if _, set := o.Params[name]; set {
			return badConfig("auth.oauth2.params."+name, "is managed by eoio: remove it")
		}
	}
	return nil
}

func (c Config) compileHeaderFiles() (map[string]secretSource, error) {
	taken := slices.Clone(reservedHeaders)
	for name := range c.Headers {
		taken = append(taken, http.CanonicalHeaderKey(name))
	}
	sources := map[string]secretSource{}
	for _, name := range slices.Sorted(maps.Keys(c.HeaderFiles)) {
		key, canonical := "header_files."+name, http.CanonicalHeaderKey(name)
		switch {
		case !validHeaderName(name):
			return nil, badConfig("header_files", "a name is empty or has a space, colon or other separator: write each as Name: file")
		case slices.Contains(taken, canonical):
			return nil, badConfig(key, "is managed by eoio, or given twice: remove it")
		case c.HeaderFiles[name] == "":
			return nil, badConfig(key, "needs the name of a file")
		}
		taken = append(taken, canonical)
		sources[canonical] = secretSource{key: key, file: c.HeaderFiles[name]}
	}
	return sources, nil
}
