//! ConversionReview.
//!
//! One review can hold a whole list. So its objects are read, converted and written one at a time,
//! straight into the answer's text, and no tree of the whole is built. The first object that fails
//! ends the review, since the protocol has no partial answer.

use super::{BadReview, Defect, Envelope};
use crate::{
    converter::Converter,
    engine::{Cause, Failure, Report, Route, lossless::Pace, split_api_version},
    json::{Node, write_string},
};

/// The API server takes objects of 3 MiB.
pub(crate) const MAX_OBJECT_BYTES: usize = 4 * 1024 * 1024;

/// What an answer may take beyond twice its review.
const GROWTH_BYTES: usize = 8 * 1024 * 1024;

/// Below this size one pass opens all that rules are likely to look at.
const SMALL_BYTES: usize = 256 * 1024;

/// How deep into an object rules are likely to look.
const OBJECT_LEVELS: usize = 5;

/// The review and its request. That leaves the list of objects as text.
const ENVELOPE_LEVELS: usize = 2;

/// The envelope, the list, and the objects in it.
const SMALL_REVIEW_LEVELS: usize = ENVELOPE_LEVELS + 1 + OBJECT_LEVELS;

/// What became of one object, for logs and metrics.
pub(crate) struct Event<'a> {
    /// As it was sent.
    pub(crate) object: &'a Node,
    /// `None` if there is none for this object and the version that was asked for.
    pub(crate) route: Option<&'a Route>,
    /// The version that was asked for, without its group.
    pub(crate) to: &'a str,
    pub(crate) report: &'a Report,
    pub(crate) failure: Option<&'a Failure>,
}

impl Converter {
    /// Answers a ConversionReview, v1 or v1beta1. An object that cannot be converted gives a review
    /// with a Failure in it, not an error.
    pub fn review(&self, body: impl Into<Vec<u8>>) -> Result<String, BadReview> {
        answer(self, body.into(), &mut |_| {})
    }
}

/// As [`Converter::review`], and tells `observe` of each object.
pub(crate) fn answer(
    converter: &Converter,
    body: Vec<u8>,
    observe: &mut dyn FnMut(Event<'_>),
) -> Result<String, BadReview> {
    // Only a hurried pace gives no answer.
    answer_at(&Pace::leisurely(), converter, body, observe).map(Option::unwrap_or_default)
}

/// `None`, with nothing observed, if the review needs more time than the pace allows.
pub(crate) fn answer_at(
    pace: &Pace,
    converter: &Converter,
    body: Vec<u8>,
    observe: &mut dyn FnMut(Event<'_>),
) -> Result<Option<String>, BadReview> {
    let review_bytes = body.len();
    let review = open(body)?;
    let desired = review.text("desiredAPIVersion")?;
    let objects = match review.request.get("objects") {
        // Go writes `null` for a list that was never made.
        Some(objects) if objects.is_list() || objects.is_null() => objects,
        _ => return Err(Defect::NoObjects.into()),
    };

    let mut answer = Answer::begin(&review, review_bytes);
    // Each object's tree is dropped before the next is built, so memory does not grow with the batch.
    let mut objects = objects.read_items(OBJECT_LEVELS).enumerate().peekable();
    while let Some((index, object)) = objects.next() {
        // An object that was observed cannot be started again, so a batch is never hurried.
        if pace.is_hurried() && objects.peek().is_some() {
            return Ok(None);
        }
        if !object.is_object() {
            return Err(Defect::NotAnObject { index }.into());
        }

        let route = converter.route_for(&object, desired);
        let mut report = Report::default();
        let result = match (answer.refusal_of(&object), &route) {
            (Some(cause), _) => Err(Failure::new(&object, desired, cause)),
            (None, Ok(route)) => route.convert_at(pace, &object, desired, &mut report),
            (None, Err(failure)) => Err(failure.clone()),
        };
        if pace.fell_short() {
            return Ok(None);
        }

        observe(Event {
            object: &object,
            route: route.ok(),
            to: split_api_version(desired).1,
            report: &report,
            failure: result.as_ref().err(),
        });
        match result {
            Ok(converted) => answer.push(&converted),
            Err(failure) => return Ok(Some(answer.fail(&failure))),
        }
    }
    Ok(Some(answer.succeed()))
}

/// The review that the API server would send for these objects.
pub(crate) fn request(objects: Vec<Node>, desired: &str) -> Node {
    let mut review = Node::from(&serde_json::json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "ConversionReview",
        "request": {"uid": "00000000-0000-0000-0000-000000000000", "desiredAPIVersion": desired},
    }));
    review.edit("request", |request| {
        request.set("objects", Node::list(objects));
    });
    review
}

fn open(body: Vec<u8>) -> Result<Envelope, Defect> {
    let levels = if body.len() < SMALL_BYTES {
        SMALL_REVIEW_LEVELS
    } else {
        ENVELOPE_LEVELS
    };
    Envelope::open(body, "apiextensions.k8s.io", "ConversionReview", levels)
}

/// The answer's text so far. It stands open inside `convertedObjects`.
struct Answer {
    text: String,
    /// Where the `uid` ends. A failure takes back all that follows.
    after_uid: usize,
    has_objects: bool,
    max_bytes: usize,
}

impl Answer {
    fn begin(review: &Envelope, review_bytes: usize) -> Self {
        let mut text = String::with_capacity(Self::likely_bytes(review_bytes));
        // `Envelope::open` has matched both against names that need no escaping.
        text.extend([
            r#"{"apiVersion":""#,
            &review.api_version,
            r#"","kind":""#,
            review.kind,
            r#"","response":{"uid":"#,
        ]);
        write_string(review.uid(), &mut text);
        let after_uid = text.len();
        text.push_str(r#","convertedObjects":["#);
        Self {
            text,
            after_uid,
            has_objects: false,
            max_bytes: 2 * review_bytes + GROWTH_BYTES,
        }
    }

    /// With some room for annotations, so that the text seldom has to move as it grows.
    fn likely_bytes(review_bytes: usize) -> usize {
        const LEAST_ROOM: usize = 512;
        review_bytes + review_bytes / 8 + LEAST_ROOM
    }

    /// Why there is no room for this object, if so.
    fn refusal_of(&self, object: &Node) -> Option<Cause> {
        if object.is_larger_than(MAX_OBJECT_BYTES) {
            Some(Cause::ObjectTooLarge)
        } else if self.text.len() > self.max_bytes {
            Some(Cause::AnswerTooLarge)
        } else {
            None
        }
    }

    fn push(&mut self, converted: &Node) {
        if self.has_objects {
            self.text.push(',');
        }
        converted.write(&mut self.text);
        self.has_objects = true;
    }

    fn succeed(self) -> String {
        self.text + r#"],"result":{"status":"Success"}}}"#
    }

    fn fail(self, failure: &Failure) -> String {
        let mut text = self.text;
        text.truncate(self.after_uid);
        text.push_str(r#","result":{"status":"Failure","message":"#);
        write_string(&failure.to_string(), &mut text);
        text + "}}}"
    }
}
