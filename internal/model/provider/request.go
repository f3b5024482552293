package provider

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/segmentio/asm/base64"

	"github.com/steelyard-eval/steelyard"
)

// request is a call as it goes over the wire.
type request struct {
	dialect *dialect
	url     *url.URL
	body    payload
	// used names the settings that the body holds.
	used []string
	// unsentStops are stop sequences that the client applies itself.
	unsentStops []string
	// call numbers the client's calls in the order in which they began.
	call      int64
	maxTokens int
	turn      int
	hasTools  bool
}

// draft is a call on its way to being a body.
type draft struct {
	steelyard.GenerateRequest
	model   string
	stream  bool
	dialect *dialect
	used    []string
	images  [][]byte
	err     error
}

// use reports the form in which a setting is to be sent, and notes that it was.
// It is dropped if the call does not have it.
func (d *draft) use(name string, have bool) form {
	if !have || d.dialect.forms[name] == dropped {
		return dropped
	}
	d.used = append(d.used, name)
	return d.dialect.forms[name]
}

// sampling sets temperature and top-p, which differ between formats only in name.
func (d *draft) sampling(into object, topP string) {
	if d.use(settingTemperature, d.Generation.Temperature != nil) != dropped {
		into["temperature"] = *d.Generation.Temperature
	}
	if d.use(settingTopP, d.Generation.TopP != nil) != dropped {
		into[topP] = *d.Generation.TopP
	}
	if d.dialect.greedyTopP && into["temperature"] == 0.0 {
		into[topP] = 1
	}
}

// imageMark stands for an image while the rest of a body is encoded. It is
// random, so no prompt holds it.
var imageMark = sync.OnceValue(rand.Text)

// image returns an image's media type, and a mark that becomes its base64.
func (d *draft) image(image *steelyard.Image) (mediaType, mark string) {
	data, err := image.Read()
	if err != nil {
		d.err = cmp.Or(d.err, err)
		return "", ""
	}
	if mediaType = http.DetectContentType(data); !strings.HasPrefix(mediaType, "image/") {
		d.err = cmp.Or(d.err, fmt.Errorf("image %s is not a PNG, JPEG, GIF or WebP file", strconv.Quote(image.Name)))
	}
	d.images = append(d.images, data)
	return mediaType, fmt.Sprintf("%s%d;", imageMark(), len(d.images)-1)
}

func (d *draft) dataURL(image *steelyard.Image) string {
	mediaType, mark := d.image(image)
	return "data:" + mediaType + ";base64," + mark
}

// splitSystem separates the system text from the conversation.
func (d *draft) splitSystem() (string, []steelyard.Message) {
	var system []string
	var rest []steelyard.Message
	for _, m := range d.Messages {
		if m.Role == steelyard.RoleSystem {
			system = append(system, m.Text())
		} else {
			rest = append(rest, m)
		}
	}
	return strings.Join(system, "\n\n"), rest
}

// placeSystem is splitSystem for a model that may have no system role, in which
// case the text opens the first message instead.
func (d *draft) placeSystem() (string, []steelyard.Message) {
	system, rest := d.splitSystem()
	if len(rest) == 0 || d.use(settingSystem, system != "") != alternative {
		return system, rest
	}
	rest[0].Parts = append([]steelyard.Part{{Text: system + "\n\n"}}, rest[0].Parts...)
	return "", rest
}

func (c *Client) compose(req steelyard.GenerateRequest, dialect *dialect) (*draft, object) {
	d := &draft{GenerateRequest: req, model: c.target.model, dialect: dialect}
	d.stream = d.use(settingStream, c.config.Stream) != dropped
	body := dialect.format.encode(d)
	merge(body, c.config.ExtraBody)
	return d, body
}

func (c *Client) build(req steelyard.GenerateRequest, dialect *dialect) (*request, error) {
	d, body := c.compose(req, dialect)
	text, err := d.marshal(body, "")
	if err != nil {
		return nil, err
	}
	room := 0
	for _, image := range d.images {
		room += base64.StdEncoding.EncodedLen(len(image))
	}
	r := &request{
		dialect: dialect, url: c.target.route(dialect, d.stream), used: d.used,
		maxTokens: req.Generation.MaxTokens, turn: len(req.Messages), hasTools: len(req.Tools) > 0,
	}
	r.body.data = d.splice(text, room, appendBase64)
	if len(req.Generation.Stop) > 0 && !slices.Contains(d.used, settingStop) {
		r.unsentStops = req.Generation.Stop
		if dialect.forms[settingStop] != dropped {
			c.lessons.note("stop is not sent, since this API has no such setting; replies are cut at it here")
		}
	}
	if slices.Contains(d.used, settingTemperature) && ignoresTemperature(c.target.model) {
		c.lessons.note("temperature has no effect, since Gemini ignores it from version 3.6 on")
	}
	return r, nil
}

func (d *draft) marshal(body object, indent string) ([]byte, error) {
	if d.err != nil {
		return nil, d.err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(body); err != nil {
		return nil, steelyard.Fatalf("encode the request: %w", err)
	}
	return text.Bytes(), nil
}

// splice writes each image in place of its mark. Images are most of a body, and
// this way their bytes are touched once.
func (d *draft) splice(text []byte, room int, appendImage func(dst, image []byte) []byte) []byte {
	if len(d.images) == 0 {
		return text
	}
	body := spareBody(len(text) + room)
	for {
		before, after, found := bytes.Cut(text, []byte(imageMark()))
		if body = append(body, before...); !found {
			return body
		}
		number, rest, _ := bytes.Cut(after, []byte(";"))
		i, _ := strconv.Atoi(string(number))
		body, text = appendImage(body, d.images[i]), rest
	}
}

// appendBase64 uses vector instructions: with the standard library, encoding was
// a tenth of a whole run's CPU time.
func appendBase64(dst, image []byte) []byte {
	size := base64.StdEncoding.EncodedLen(len(image))
	dst = slices.Grow(dst, size)[:len(dst)+size]
	base64.StdEncoding.Encode(dst[len(dst)-size:], image)
	return dst
}

// merge lays extra over body, object within object.
func merge(body, extra object) {
	for name, value := range extra {
		inner, isObject := value.(object)
		existing, hasObject := body[name].(object)
		switch {
		case value == nil:
			delete(body, name)
		case isObject && hasObject:
			merge(existing, inner)
		default:
			body[name] = value
		}
	}
}

func checkExtraBody(extra object) error {
	for _, name := range []string{"messages", "input", "contents"} {
		if _, set := extra[name]; set {
			return steelyard.Invalidf("eval.Model.ExtraBody cannot set %q, which holds the benchmark's prompt", name)
		}
	}
	if _, set := extra["stream"]; set {
		return steelyard.Invalidf(`eval.Model.ExtraBody cannot set "stream"; use eval.Model.Stream`)
	}
	if n, set := extra["n"]; set && fmt.Sprint(n) != "1" {
		return steelyard.Invalidf(`eval.Model.ExtraBody cannot set "n", since only one reply to a request is scored; use eval.Config.Epochs`)
	}
	if _, err := json.Marshal(extra); err != nil {
		return steelyard.Invalidf("eval.Model.ExtraBody is not JSON: %w", err)
	}
	return nil
}

func (c *Client) header(f format) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"steelyard"}}
	if c.target.host.prefix == azurePrefix {
		setIfAny(header, "Api-Key", "", c.target.key)
	} else {
		f.authorize(header, c.target.key)
	}
	for name, value := range c.config.Headers {
		header.Set(name, value)
	}
	return header
}

func setIfAny(header http.Header, name, scheme, key string) {
	if key != "" {
		header.Set(name, scheme+key)
	}
}

// Preview returns the request that Generate would send, as text with no
// secrets and with images abbreviated.
func (c *Client) Preview(req steelyard.GenerateRequest) (string, error) {
	dialect := c.lessons.current()
	d, body := c.compose(req, dialect)
	text, err := d.marshal(body, "  ")
	if err != nil {
		return "", err
	}
	var preview strings.Builder
	fmt.Fprintf(&preview, "POST %s\n", public(c.target.route(dialect, d.stream)))
	header := c.header(dialect.format)
	for _, name := range slices.Sorted(maps.Keys(header)) {
		value := header.Get(name)
		if isCredential(name) {
			value = redacted
		}
		fmt.Fprintf(&preview, "%s: %s\n", name, value)
	}
	fmt.Fprintf(&preview, "\n%s", d.splice(text, 0, func(dst, image []byte) []byte {
		return fmt.Appendf(dst, "<%d bytes>", len(image))
	}))
	return preview.String(), nil
}
