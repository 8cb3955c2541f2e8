/* The newest version of ELPA's interface that is served. */
#pragma once

#define ELPA_API_VERSION 20260202
#define ELPA_AUTOTUNE_API_VERSION 20260202
