#pragma once

/// For a verifier's loop that uses std::fma. Without the instruction, that is a call for each
/// element and the loop is not vectorised. A template cannot have this attribute.
#if defined(__x86_64__)
#define SHAKEDOWN_WITH_FMA [[gnu::target_clones("fma", "default")]]
#else
#define SHAKEDOWN_WITH_FMA
#endif
