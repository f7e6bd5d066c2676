//! Words for users: enums with the fixed names that they type, and counts and lists for them to read.

/// Declares such an enum, with `ALL`, `as_str`, `Display`, `FromStr` and serde under those names.
macro_rules! named_enum {
    ($(#[$about:meta])* $name:ident, $what:literal { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] #[cfg_attr(feature = "cli", value(name = $text))] $variant,)*
        }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that users type.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::error::Error;

            fn from_str(text: &str) -> $crate::error::Result<Self> {
                Self::ALL.iter().copied().find(|choice| choice.as_str() == text).ok_or_else(|| {
                    let choices = [$($text),*].join(", ");
                    $crate::error::Error::Settings(format!("there is no {} {text:?}; choose from {choices}", $what))
                })
            }
        }
    };
}

pub(crate) use named_enum;

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few items, and a mark if there are more.
pub(crate) fn abridged(items: impl ExactSizeIterator<Item = impl ToString>, limit: usize) -> String {
    let more = (items.len() > limit).then(|| "…".to_owned());
    items.take(limit).map(|item| item.to_string()).chain(more).collect::<Vec<_>>().join(", ")
}
