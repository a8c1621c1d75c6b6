// The least of COUNT distances, and the lowest index that has it. With CARRY, one more input holds the least so far.
uniform sampler2DRect inputs[COUNT + CARRY];
uniform int first;
out vec2 result;

void main() {
  ivec2 at = ivec2(gl_FragCoord.xy);
#if CARRY
  result = texelFetch(inputs[COUNT], at).xy;
#else
  result = vec2(texelFetch(inputs[0], at).x, 0.0);
#endif
  for (int j = 0; j < COUNT; ++j) {
    float candidate = texelFetch(inputs[j], at).x;
    if (candidate < result.x) result = vec2(candidate, float(first + j));
  }
}
