// Each point's distance from one centre, over COUNT columns. With CARRY, one more input holds the earlier columns' sum.
uniform sampler2DRect inputs[COUNT + CARRY];
uniform float centre[COUNT];
uniform int last;
out float result;

void main() {
  ivec2 at = ivec2(gl_FragCoord.xy);
  float sum = 0.0;
#if CARRY
  sum = texelFetch(inputs[COUNT], at).x;
#endif
  for (int c = 0; c < COUNT; ++c) {
    float difference = texelFetch(inputs[c], at).x - centre[c];
    sum += difference * difference;
  }
  result = last != 0 ? sqrt(sum) : sum;
}
