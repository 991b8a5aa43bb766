package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Load reads and checks a configuration file. Every error is an *Error.
// The overrides run after the file is read and before it is checked, so they can supply required keys.
func Load(path string, overrides ...func(*Config)) (Config, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, &Error{File: path, Problem: "no such file: name one with --config, or create it with kafka.brokers and target.url"}
	}
	if err != nil {
		return Config{}, &Error{File: path, Problem: err.Error()}
	}
	return parse(text, path, overrides)
}

// Parse is Load for text that is in no file. Its relative paths start at the working directory.
func Parse(text []byte, overrides ...func(*Config)) (Config, error) {
	return parse(text, "", overrides)
}

func parse(text []byte, path string, overrides []func(*Config)) (Config, error) {
	config := defaults()
	reader := decoder{lines: map[string]int{}}
	root, err := parseDocument(text)
	if err == nil {
		err = expandTree(root, "")
	}
	if err == nil {
		err = reader.decode(root, reflect.ValueOf(&config).Elem(), "")
	}
	if err == nil {
		config.resolvePaths(filepath.Dir(path))
		for _, override := range overrides {
			override(&config)
		}
		config.normalise()
		err = config.Validate()
	}
	if mistake, ok := errors.AsType[*Error](err); ok {
		mistake.File = path
		if mistake.Line == 0 {
			mistake.Line = reader.lineOf(mistake.Key)
		}
	}
	if err != nil {
		return Config{}, err
	}
	return config, nil
}

// parseDocument leaves byte-order marks, UTF-16 and CRLF to the YAML library.
func parseDocument(text []byte) (*yaml.Node, error) {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	root := &yaml.Node{Kind: yaml.MappingNode}
	for found := false; ; {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case found:
			return nil, invalidAt(document.Line, "", "a second YAML document starts here: remove the --- and keep one")
		default:
			root, found = document.Content[0], true
		}
	}
}

var yamlMessage = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)$`)

func syntaxError(err error) error {
	line, problem := 0, err.Error()
	if parts := yamlMessage.FindStringSubmatch(problem); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		problem = parts[2]
	}
	const advice = `indent with spaces, and put quotes around values that hold {, }, # or ": "`
	return &Error{Line: line, Problem: fmt.Sprintf("not valid YAML (%s): %s", problem, advice)}
}

// resolvePaths makes the files that a configuration names independent of where eoio is started.
func (c *Config) resolvePaths(directory string) {
	for _, path := range c.paths() {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(directory, *path)
		}
	}
}

func (c *Config) paths() []*string {
	paths := []*string{&c.Schema}
	if tls := c.Kafka.TLS; tls != nil {
		paths = append(paths, &tls.CAFile, &tls.CertFile, &tls.KeyFile)
	}
	if sasl := c.Kafka.SASL; sasl != nil {
		paths = append(paths, &sasl.TokenFile)
	}
	return paths
}
