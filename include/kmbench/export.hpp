#pragma once

/// Marks what libkmbench exports. All else in it is hidden.
#define KMBENCH_API __attribute__((visibility("default")))
