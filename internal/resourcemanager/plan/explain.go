package plan

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

// explain returns what may be said of the API server's explanation for refusing an object of the kind, or nothing.
//
// An explanation can hold a value in any form: one part of a cron schedule, 512Mi for 0.5Gi, or whatever a CEL rule has
// computed. No search would find them all. So nothing is let through but what this file lists.
func explain(kind schema.GroupKind, cause metav1.CauseType, detail string) string {
	// A CustomResourceDefinition's defaults are checked against the schema in the same payload.
	if kind != kinds.CustomResourceDefinition {
		for _, fact := range schemaFacts {
			if match := fact.pattern.FindStringSubmatch(detail); match != nil && fact.cause == cause {
				return fact.words + " " + text.Shorten(match[1])
			}
		}
	}
	for _, known := range knownExplanations {
		if known.pattern.MatchString(detail) {
			return known.words
		}
	}
	// A custom kind's rules may put a value that is a common word into a sentence. Kubernetes' own validation does not.
	if kinds.IsBuiltInGroup(kind.Group) && commonWords.HasAll(wordsOf(detail)...) {
		return text.Shorten(detail)
	}
	return ""
}

// schemaFacts quote a limit, list or pattern. It comes from the kind's schema, which every user of the cluster can read.
var schemaFacts = []struct {
	cause   metav1.CauseType
	pattern *regexp.Regexp
	words   string
}{
	{metav1.CauseTypeFieldValueNotSupported, whole(`supported values: (.+)`), "must be one of"},
	{metav1.CauseTypeTooLong, whole(`may not be more than (\d+ \w+)`), "the limit is"},
	{metav1.CauseTypeTooMany, whole(`must have at most (\d+) items?`), "the limit is"},
	{metav1.CauseTypeTypeInvalid, whole(`\S+ in body must be of type ([\w,-]+)(?::.*)?`), "must be of the type"},
	{metav1.CauseTypeFieldValueInvalid, whole(`\S+ in body should be less than or equal to (\S+)`), "must be at most"},
	{metav1.CauseTypeFieldValueInvalid, whole(`\S+ in body should be greater than or equal to (\S+)`), "must be at least"},
	{metav1.CauseTypeFieldValueInvalid, whole(`\S+ in body should be less than (\S+)`), "must be below"},
	{metav1.CauseTypeFieldValueInvalid, whole(`\S+ in body should be greater than (\S+)`), "must be above"},
	{metav1.CauseTypeFieldValueInvalid, whole(`\S+ in body should (?:be|have) at least (\d+ \w+)(?: long)?`), "needs at least"},
	{metav1.CauseTypeFieldValueInvalid, whole(`\S+ in body should match ('.*')`), "must match"},
}

// knownExplanations are told in healthgate's own words. The first that matches counts.
var knownExplanations = []struct {
	pattern *regexp.Regexp
	words   string
}{
	// Names, keys and labels.
	{starting(`(prefix part )?a lowercase RFC 1123 subdomain`), "must be lower-case letters, digits, '-' and '.', with a letter or digit at both ends"},
	{starting(`a lowercase RFC 1123 label`), "must be lower-case letters, digits and '-', with a letter or digit at both ends"},
	{starting(`a DNS-1035 label`), "must be lower-case letters, digits and '-', with a letter first and no '-' last"},
	{starting(`a valid label|name part must consist`), "must be letters, digits, '-', '_' and '.', with a letter or digit at both ends"},
	{starting(`a valid config key`), "must be letters, digits, '-', '_' and '.'"},
	{starting(`a valid environment variable name`), "is no valid name for an environment variable"},
	{starting(`must contain only alpha-numeric|must contain at least one letter`), "a port's name must be lower-case letters, digits and '-', with at least one letter"},
	{starting(`must be no more than 15 `), "is longer than 15 characters"},
	{starting(`(name part )?must be no more than 63 `), "is longer than 63 characters"},
	{starting(`(prefix part )?must be no more than 253 `), "is longer than 253 characters"},
	{starting(`must be no more than 52 `), "is longer than 52 characters"},
	{starting(`must not (contain|start with) '\.\.'`), "must not have '..' in it"},
	{starting(`may not contain '/'`), "must not have '/' in it"},
	{starting(`must be a DNS name`), "must be a host name, and no address"},
	{starting(`must be an absolute path`), "must start with '/'"},
	{starting(`must not have leading or trailing whitespace`), "starts or ends with white space"},
	{starting(`.selector. does not match template`), "does not match the selector"},
	{starting(`empty selector is invalid`), "must not be empty"},

	// Numbers and quantities.
	{starting(`must be between 1 and 65535`), "must be from 1 to 65535"},
	{starting(`must be between 0 and 2147483647`), "must be from 0 to 2147483647"},
	{starting(`must be a number between 0 and 0777`), "must be a file mode from 0 to 0777"},
	{whole(`must be greater than or equal to 0`), "must not be negative"},
	{whole(`must be greater than (0|zero|or equal to 1)`), "must be positive"},
	{whole(`must be 1`), "must be 1"},
	{starting(`must be less than or equal to (\S+ limit|pod limits) of`), "must not exceed the limit"},
	{starting(`must be equal to \S+ limit of`), "must equal the limit"},
	{starting(`must be greater than or equal to aggregate`), "is less than the containers ask for together"},
	{starting(`Limit must be set for non overcommitable`), "this resource needs a limit"},
	{starting(`(min|default|default request) value \S+ is greater than`), "must keep min <= defaultRequest <= default <= max"},
	{starting(`must be less than or equal to (completions|\d+ \(the number of specified completions)`), "must not exceed completions"},
	{starting(`must not be greater than 100%`), "is over 100%"},
	{starting(`a valid percent string|must be an integer or percentage`), "must be a whole number or a percentage"},
	{starting("(may not|cannot) be 0 when `?maxSurge"), "maxSurge and maxUnavailable must not both be 0"},
	{starting(`minAvailable and maxUnavailable cannot`), "has both minAvailable and maxUnavailable"},
	{starting(`must be greater than minReadySeconds`), "must be above minReadySeconds"},
	{starting(`field can not be less than`), "must not shrink"},

	// Schedules.
	{starting(`expected (exactly \d+|\d+ to \d+) fields`), "must have five parts"},
	{starting(`(beginning|end) of range \(\d+\) (below|above)|negative number`), "has a number outside the range of its place"},
	{starting(`beginning of range \(\d+\) beyond`), "has a range that runs backwards"},
	{starting(`failed to parse int from`), "has a part that is no number, month or day"},
	{starting(`too many (hyphens|slashes)|step of range`), "has a malformed range or step"},
	{starting(`failed to parse duration`), "has a duration that does not parse"},
	{starting(`unrecognized descriptor`), "has an unknown word after '@'"},
	{starting(`cannot use (both timeZone field and )?TZ`), "the time zone belongs in timeZone"},
	{starting(`unknown time zone|provided bad location|timeZone must be`), "is no known time zone"},

	// Addresses and ports.
	{starting(`must be a valid IP`), "is no valid IP address"},
	{starting(`must be a valid (CIDR|address in CIDR)`), "is not in CIDR notation"},
	{starting(`must be in canonical form|must not have leading 0s`), "must be in canonical form"},
	{starting(`must not have bits set beyond`), "must be the first address of its network"},
	{starting(`must be a strict subset of`), "must lie within cidr"},
	{starting(`may not be (unspecified|in the (loopback|link-local))`), "must not be an unspecified, loopback or link-local address"},
	{starting(`(failed to allocate IP \S+ )?(the )?provided (IP|port) is already allocated`), "is taken"},
	{starting(`(failed to allocate IP \S+ )?(the )?provided (IP|port|network)\b.* (not in the valid|does not match the current) range`), "is outside the cluster's range"},
	{starting(`may (not|only) be used when .(spec\.)?type. is|may not be set (for ExternalName|to 'None' for)`), "does not go with the Service's type"},

	// The schemas of CRDs.
	{starting(`must not be empty (for specified (object fields|array items)|at the root)`), "every part of a schema needs a type"},
	{starting(`must be a valid regular expression`), "is no valid regular expression"},

	// Fields that depend on each other.
	{starting(`may not (specify more than 1|have more than one field)`), "only one of these fields may be set"},
	{starting(`must specify one of`), "one of its fields must be set"},
	{starting(`at least 1 access mode`), "needs an access mode"},
	{starting(`(may not be specified|must be specified( single value)?) when .operator. is`), "does not go with the operator"},
	{starting(`may not be specified when strategy`), "does not go with the strategy's type"},
	{starting(`must be 'OrderedReady' or 'Parallel'`), `must be "OrderedReady" or "Parallel"`},
	{starting(`valid values: "OnFailure", "Never"`), `must be "OnFailure" or "Never"`},
	{starting(`cannot set .allowPrivilegeEscalation. to false`), "allowPrivilegeEscalation must not be false with privileged or CAP_SYS_ADMIN"},
	{starting(`invalid character|unexpected end of JSON`), "does not parse"},
}

func starting(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) }
func whole(pattern string) *regexp.Regexp    { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// fieldName is how Kubernetes' validation refers to another field.
var fieldName = regexp.MustCompile("`[a-zA-Z.]+`")

// wordsOf leaves out the names of fields. Digits and quotes stay part of their word.
func wordsOf(detail string) []string {
	return strings.FieldsFunc(strings.ToLower(fieldName.ReplaceAllString(detail, "")), func(r rune) bool { return strings.ContainsRune(" ,.-", r) })
}

// commonWords make up many fixed explanations, which are then passed on as they are. Before adding one, see that it
// does not complete a sentence into which Kubernetes puts a value without quotes, such as "unknown time zone %s".
var commonWords = sets.New(strings.Fields(`
	a access add added address addresses after all allowed alphabetic alphanumeric already also an and annotation
	another any are as at available be begin between both but by can cannot change changed character characters class
	cluster consecutive contain container containers context create creation data defined disabled disallowed does
	domain dots duplicate each either element empty end entry ephemeral equal exactly except exclusive existing exists
	family feature field fields first for forbidden fully gate greater group handler has have hold hyphen hyphens if
	immutable in include information init inline integer is it item items its key kind label labels least less limit
	limits linux list long match may metric mode modes more most mount must mutually name names namespace negative no
	node non not number object of on once one only or ordered other path peer percentage pod pods policy port ports
	positive prefix present privileged probe profile provide provided qualified quantity range relative remove removed
	request requests require required requires resource resources restart rule rules same selector separated service
	services set short should source specified specify standard start storage string supported target template term
	than the this time to together too type types unique unless update updated updates use used using valid value
	values volume volumes when with without zero`)...)
